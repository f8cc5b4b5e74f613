"""A fitted model from JSON values, which are checked rather than trusted."""

from collections import Counter
from typing import Any

import numpy as np

from .. import formula, options
from .._engine import LOSSES, Floats, Solution
from ..cross_validation import CrossValidation
from ..data.combinations import PROBE_COUNT, CellTable, CombinationGroup
from ..data.matrix_encoder import MatrixEncoder
from ..data.schema import Schema
from ..data.table_encoder import TableEncoder
from ..data.terms import Factor, Term
from ..data.variable import Variable
from ..estimators.base import Model
from ..estimators.fitted import Fit
from .writing import ESTIMATORS, FIT_FIELDS, LINKS, SOLUTION_FIELDS


def untagged(value: Any) -> Any:
    if isinstance(value, list):
        return [untagged(each) for each in value]
    if not isinstance(value, dict):
        return value
    ((tag, content),) = value.items()
    if tag == "float":
        return float(options.choice("a float", content, ("nan", "inf", "-inf")))
    if tag == "dict":
        return {untagged(key): untagged(each) for key, each in content}
    if tag == "tuple":
        return tuple(untagged(content))
    _check(tag == "array", f"the tag {tag!r} is unknown")
    return np.array(untagged(content), dtype=np.float64)


def _check(condition: Any, fault: str) -> None:
    if not condition:
        raise ValueError(fault)


def _finite(values: Any, name: str) -> Floats:
    array = np.array(values)
    _check(array.dtype.kind in "if" and np.isfinite(array).all(), f"{name} must hold finite numbers")
    return array.astype(np.float64)


def _names(values: Any) -> list[str]:
    _check(isinstance(values, list) and all(isinstance(each, str) for each in values), "a name must be text")
    return list(values)


def _record(entry: dict[str, Any], types: dict[str, Any]) -> dict[str, Any]:
    record = {}
    for name, wanted in types.items():
        value = untagged(entry[name])
        record[name] = float(value) if wanted is float and type(value) is int else value
        _check(isinstance(record[name], wanted), f"{name} has the wrong type")
    return record


def _labels(values: Any, name: str) -> None:
    _check(
        isinstance(values, list)
        and all(isinstance(each, (str, int, float)) for each in values)
        and len(set(values)) == len(values),
        f"{name} must be distinct numbers or text",
    )


def _variable(entry: dict[str, Any]) -> Variable:
    types = {"name": str, "kind": str | None, "levels": list | None, "shares": list, "lost_levels": list}
    variable = Variable(**_record(entry, types | {"is_boolean": bool}))
    _check(variable.kind in (None, "number", "date", "duration"), "a column's kind is unknown")
    _check(variable.kind or variable.levels, "a column is neither numeric nor a category")
    _labels(variable.lost_levels, "lost_levels")
    if entry["fill"] is not None:
        variable.fill = _finite(entry["fill"], "fill").item()
    if variable.levels is not None:
        _labels(variable.levels, "levels")
        shares = _finite(variable.shares, "shares")
        _check(variable.levels and shares.shape == (len(variable.levels),), "levels and shares do not match")
    return variable


def _factor(entry: dict[str, Any], variables: dict[str, Variable]) -> Factor:
    expression, state = formula.expression_from_json(entry["expression"]), entry["state"]
    names = formula.columns_of(expression)
    category = None if entry["category"] is None else variables[entry["category"]]
    if category is not None:
        is_plain = expression[0] in ("column", "C") and names == [category.name]
        _check(is_plain and category.levels, "a category has no levels")
    else:
        is_numeric = expression[0] != "C" and all(variables[name].kind for name in names)
        _check(is_numeric, "a numeric term reads a category")
    if formula.has_state(expression) or state is not None:
        formula.check_state(expression, state)
    return Factor(expression, category, _record(entry, {"drops_first": bool})["drops_first"], state)


def _decode_cell_table(entry: dict[str, Any], variables: dict[str, Variable]) -> CellTable:
    categories, cells = [variables[name] for name in _names(entry["categories"])], np.array(entry["cells"])
    shares, probes = _finite(entry["shares"], "shares"), _finite(entry["probes"], "probes")
    _check(
        cells.dtype.kind == "i"
        and cells.shape == (*shares.shape, len(categories))
        and probes.shape == (len(cells), PROBE_COUNT)
        and ((cells >= 0) & (cells < [len(each.levels or ()) for each in categories])).all(),
        "a table of cells is malformed",
    )
    return CellTable(categories, cells, shares, probes)


def _decode_combination_group(
    entry: dict[str, Any], variables: dict[str, Variable], terms: list[Term]
) -> CombinationGroup:
    group = CombinationGroup(
        entry["terms"], [_decode_cell_table(each, variables) for each in entry["tables"]]
    )
    _check(isinstance(group.terms, list) and group.terms, "a group of combinations has no terms")
    for index in group.terms:
        names = [each.category.name for each in terms[options.whole("a term", index)] if each.category]
        _check(names, "a group of combinations lists a term without a category")
        group.get_cell_shares(names)
    return group


def _encoder(entry: dict[str, Any]) -> MatrixEncoder | TableEncoder:
    if options.choice("the input's kind", entry["kind"], ("matrix", "table")) == "matrix":
        fill = None if entry["fill"] is None else _finite(entry["fill"], "fill")
        _check(fill is None or fill.shape == (entry["width"],), "fill must have a value for each column")
        return MatrixEncoder(options.whole("width", entry["width"], 1), fill)
    variables = {each.name: each for each in map(_variable, entry["columns"])}
    _check(all(entry["terms"]), "a term has no factors")
    terms = [[_factor(each, variables) for each in term] for term in entry["terms"]]
    array_width = entry["array_width"]
    return TableEncoder(
        variables,
        terms,
        None if array_width is None else options.whole("array_width", array_width, 1),
        combination_groups=tuple(
            _decode_combination_group(each, variables, terms) for each in entry["combinations"]
        ),
    )


def _schema(document: dict[str, Any], model: Model) -> Schema:
    schema = Schema(
        _encoder(document["input"]),
        type(model).__name__,
        options.choice("missing", document["missing"], ("raise", "drop", "impute")),
        model.labelled,
        model.several_targets,
        [formula.expression_from_json(each) for each in document["target"]["expressions"]],
        _names(document["target"]["names"]),
        document["weight_column"],
        document["offset"]["column"],
        bool(document["offset"]["required"]),
    )
    _names([name for name in (schema.weight_column, schema.offset_column) if name is not None])
    classes = document["classes"]
    _check(model.labelled == (classes is not None), "only classifiers have classes")
    if classes is not None:
        labels, weights = classes["labels"], untagged(classes["weights"])
        _labels(labels, "the classes")
        _check(np.dtype(classes["dtype"]).kind in "Ofiub", "the classes' type is unknown")
        schema.classes = np.array(labels, dtype=classes["dtype"])
        _check(len(labels) > 1 and schema.classes.tolist() == labels, "the classes are malformed")
        schema.describes_first_class = _record(classes, {"describes_first": bool})["describes_first"]
        _check(len(labels) == 2 or not schema.describes_first_class, "describes_first needs two classes")
        if weights is not None:
            schema.class_weights = _finite(weights, "the class weights").reshape(len(labels))
    if (held_out := document["fit"]["held_out"]) is not None:
        fraction, seed = held_out
        schema.held_out = options.number("held_out", fraction, 0, 1), options.whole("held_out", seed)
    return schema


def _information(entry: Any, width: int, intercept: bool) -> Any:
    if entry is None:
        return None
    packed, pearson, constant = untagged(entry)
    size = packed.shape[-1]
    columns = packed[size, : size - intercept]
    _check(
        packed.shape == (size + 3, size) and np.isfinite(packed).all() and packed.diagonal().all(),
        "the factor is malformed",
    )
    _check(
        np.isin(columns, np.arange(width)).all() and (packed[size + 2, : len(columns)] > 0).all(),
        "the factor's columns are malformed",
    )
    return packed, float(pearson), float(constant)


def _solution(entry: dict[str, Any], parameters: Floats, information: Any, width: int) -> Solution:
    solution = Solution(parameters, information=information, **_record(entry, SOLUTION_FIELDS))
    # Among the separating columns, `width` stands for the intercept.
    columns = (solution.aliased or []) + [index for index in solution.separating or [] if index != width]
    direction = solution.separating_direction
    _check(
        direction is None or _finite(direction, "separating_direction").shape == parameters.shape,
        "separating_direction does not match the coefficients",
    )
    _check(
        0 <= solution.separated_rows < 2**63 and 0 <= solution.separated_weight < np.inf,
        "the separated rows are not counted",
    )
    _check(all(type(at) is int and 0 <= at < width for at in columns), "a listed column is unknown")
    _check(0 < solution.target_scale < np.inf, "the target's scale is malformed")
    costs, visited = solution.cost, solution.visited
    _check(
        costs.ndim == 1 and (visited is None or visited.size == costs.size * len(parameters) > 0),
        "the history is malformed",
    )
    is_counted = 0 < solution.weight < np.inf and 0 < solution.rows < 2**63
    _check(is_counted or (information is None and np.isnan(solution.rows)), "the rows are not counted")
    _check(information is None or not np.isnan(solution.mean_loss), "mean_loss is missing")
    return solution


def _counts(entry: dict[Any, Any]) -> Counter[Any]:
    for key, count in entry.items():
        is_named = (isinstance(key, str) and key) or (isinstance(key, tuple) and len(_names(list(key))) == 2)
        _check(is_named and type(count) is int, "the counts are malformed")
    return Counter(entry)


def model_from(document: dict[str, Any]) -> Model:
    estimator = ESTIMATORS[options.choice("estimator", document["estimator"], tuple(ESTIMATORS))]
    model = estimator(**{name: untagged(value) for name, value in document["parameters"].items()})
    model._check_data_rules()
    schema = _schema(document, model)
    coef, intercept = _finite(document["coef"], "coef"), _finite(document["intercept"], "intercept")
    width, classes = schema.encoder.width, 0 if schema.classes is None else len(schema.classes)
    _check(
        coef.ndim in (1, 2) and coef.shape == (*intercept.shape, width),
        "the coefficients do not match the terms",
    )
    _check(
        not classes or intercept.shape == (classes if classes > 2 else 1,),
        "the coefficients do not match the classes",
    )

    _check(schema.encoder.labels() == document["term_names"], "the names do not match the terms")

    record, inference = document["fit"], document["inference"]
    entries, search = record["solutions"], record["cross_validation"]
    fit = Fit(schema, solutions=[], **_record(record, FIT_FIELDS))
    fit.counts = _counts(fit.counts)
    _check(
        LINKS[LOSSES[fit.loss].link] == document["link"] and (fit.loss == "softmax") <= (classes > 2),
        "the link does not match the loss",
    )
    _check(
        len(entries) == (1 if fit.loss == "softmax" else intercept.size), "the fits do not match the outputs"
    )
    lines = np.column_stack([np.atleast_2d(coef), intercept.ravel()]).reshape(len(entries), -1)
    for at, entry in enumerate(entries):
        information = (
            None if inference is None else _information(inference["information"][at], width, fit.intercept)
        )
        fit.solutions.append(_solution(entry, lines[at], information, width))
    if inference is not None and inference["meat"] is not None:
        size = untagged(inference["information"][0])[0].shape[1]
        fit.meat = _finite(untagged(inference["meat"]), "meat").reshape(size, size)
    model._adopt(fit, coef.ndim == 2)
    if search is not None:
        model.cv_results_ = CrossValidation(**{key: untagged(value) for key, value in search.items()})
    return model
