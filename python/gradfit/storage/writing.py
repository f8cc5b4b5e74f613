"""A fitted model as JSON values."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from .._engine import LOSSES
from ..data.combinations import CellTable
from ..data.matrix_encoder import MatrixEncoder
from ..data.schema import Schema
from ..data.terms import Factor
from ..estimators import classifiers, regressors
from ..estimators.base import Model

# What the format keeps of a fit, and of each of its solutions, with the type of each.
FIT_FIELDS: dict[str, Any] = {
    "loss": str,
    "shape": float,
    "intercept": bool,
    "counts": dict,
    "alpha": float,
    "l1_ratio": float,
    "standardized": bool,
    "penalised": bool,
    "active_bounds": bool,
    "online": list | None,
}
SOLUTION_FIELDS: dict[str, Any] = {
    "stop": str,
    "steps": int,
    "cost": np.ndarray,
    "validation_cost": np.ndarray | None,
    "visited": np.ndarray | None,
    "aliased": list | None,
    "separating": list | None,
    "separating_direction": np.ndarray | None,
    "separated_rows": float,
    "separated_weight": float,
} | dict.fromkeys(
    ("robust_scale", "target_scale", "mean_loss", "null_loss", "weight", "rows", "log_weight"), float
)
LINKS = ("identity", "logit", "log", "softmax")
ESTIMATORS: dict[str, type[Model]] = {
    each.__name__: each
    for each in (
        regressors.LinearRegression,
        regressors.Ridge,
        regressors.Lasso,
        regressors.ElasticNet,
        regressors.PoissonRegressor,
        regressors.GammaRegressor,
        regressors.TweedieRegressor,
        regressors.QuantileRegressor,
        regressors.HuberRegressor,
        classifiers.LogisticRegression,
        classifiers.LinearSVC,
    )
}


def tagged(value: Any) -> Any:
    """What JSON lacks becomes an object with one key that names its type."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, Mapping):
        return {"dict": [[tagged(key), tagged(each)] for key, each in value.items()]}
    if isinstance(value, list):
        return [tagged(each) for each in value]
    if isinstance(value, tuple):
        return {"tuple": [tagged(each) for each in value]}
    array = np.asarray(value, dtype=np.float64)
    return {"array": array.tolist() if np.isfinite(array).all() else tagged(array.tolist())}


def _record(source: Any, names: Iterable[str]) -> dict[str, Any]:
    return {name: tagged(getattr(source, name)) for name in names}


def _parameters(model: Model, estimator: type[Model]) -> dict[str, Any]:
    parameters = {field.name: getattr(model, field.name) for field in fields(estimator)}
    # Splits are row numbers, and generators and callbacks are code; none of them bears on prediction.
    for name, plain, usual in (
        ("cv", (int, np.integer), 5),
        ("random_state", (int, np.integer), None),
        ("verbose", (int,), False),
    ):
        if not isinstance(parameters[name], plain):
            parameters[name] = usual
    return {name: tagged(value) for name, value in parameters.items()}


def _factor(factor: Factor) -> dict[str, Any]:
    return {
        "expression": factor.expression,
        "category": None if factor.category is None else factor.category.name,
        "drops_first": factor.drops_first,
        "state": factor.state,
    }


def _encode_cell_table(table: CellTable) -> dict[str, Any]:
    return {
        "categories": [each.name for each in table.categories],
        "cells": table.cells.tolist(),
        "shares": table.shares.tolist(),
        "probes": table.probes.tolist(),
    }


def _input(schema: Schema) -> dict[str, Any]:
    encoder = schema.encoder
    if isinstance(encoder, MatrixEncoder):
        return {
            "kind": "matrix",
            "width": encoder.width,
            "fill": None if encoder.fill is None else encoder.fill.tolist(),
        }
    return {
        "kind": "table",
        "array_width": encoder.array_width,
        "columns": [
            _record(each, (field.name for field in fields(each))) for each in encoder.variables.values()
        ],
        "terms": [[_factor(factor) for factor in term] for term in encoder.terms],
        "combinations": [
            {"terms": group.terms, "tables": [_encode_cell_table(each) for each in group.tables]}
            for group in encoder.combination_groups
        ],
    }


def document_of(model: Model) -> dict[str, Any]:
    fit = model._fitted()
    schema, search = fit.schema, getattr(model, "cv_results_", None)
    estimator = next(each for each in type(model).__mro__ if each in ESTIMATORS.values())
    return {
        "estimator": estimator.__name__,
        "parameters": _parameters(model, estimator),
        "link": LINKS[LOSSES[fit.loss].link],
        "term_names": model.terms_,
        "coef": model.coef_.tolist(),
        "intercept": np.asarray(model.intercept_).tolist(),
        "classes": None
        if schema.classes is None
        else {
            "labels": schema.classes.tolist(),
            "dtype": schema.classes.dtype.name,
            "weights": tagged(schema.class_weights),
            "describes_first": schema.describes_first_class,
        },
        "input": _input(schema),
        "missing": schema.missing,
        "target": {"names": schema.target_names, "expressions": schema.responses},
        "weight_column": schema.weight_column,
        "offset": {"required": schema.has_offset, "column": schema.offset_column},
        "fit": {
            **_record(fit, FIT_FIELDS),
            "held_out": schema.held_out,
            "solutions": [_record(each, SOLUTION_FIELDS) for each in fit.solutions],
            "cross_validation": None if search is None else _record(search, vars(search)),
        },
        "inference": None
        if all(each.information is None for each in fit.solutions)
        else {"information": [tagged(each.information) for each in fit.solutions], "meat": tagged(fit.meat)},
    }
