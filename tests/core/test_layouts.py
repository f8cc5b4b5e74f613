"""Every layout of X gives the reference's predictions, sums and fits."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import sparse

import gradfit as gf
from gradfit import _core
from gradfit._engine import IDENTITY, LOSS_SUM, WEIGHT_SUM, Settings, Solution
from support import assert_close, draw_target

# Each layout adds a block to the design, and returns the matrix that the block stands for.


def as_dense(arrange):
    def add(design, X, random):
        X = arrange(X)
        design.add_dense(X)
        return X

    return add


def as_columns(design, X, random):
    columns = [column.astype(random.choice([np.float32, np.float64])) for column in X.T]
    design.add_columns(columns)
    return np.column_stack(columns)


def as_category(with_values):
    def add(design, X, random):
        rows, levels = X.shape
        codes = random.integers(-1, levels, rows, dtype=np.int32)  # -1 is the baseline
        design.add_category(codes, levels, X[:, 0] if with_values else None)
        return (codes[:, None] == np.arange(levels)) * (X[:, :1] if with_values else 1)

    return add


def as_sparse(kind, values=np.float64, indices=np.int32):
    def add(design, X, random):
        matrix = kind(X.astype(values) * (random.random(X.shape) < 0.3))
        places = matrix.indptr.astype(indices), matrix.indices.astype(indices)
        design.add_sparse(*places, matrix.data, X.shape[1], matrix.format == "csc")
        return matrix.toarray()

    return add


def as_mixture(design, X, random):
    parts = np.array_split(X, min(4, X.shape[1]), axis=1)
    return np.hstack([random.choice([*BLOCKS.values()])(design, part.copy(), random) for part in parts])


BLOCKS = {
    "C": as_dense(np.ascontiguousarray),
    "F": as_dense(np.asfortranarray),
    "C float32": as_dense(lambda X: X.astype(np.float32)),
    "F float32": as_dense(lambda X: X.astype(np.float32, order="F")),
    "inside C": as_dense(lambda X: np.pad(X, 3, constant_values=np.nan)[3:-3, 3:-3]),
    "inside F": as_dense(lambda X: np.pad(X.T.copy(), 3, constant_values=np.nan).T[3:-3, 3:-3]),
    "reversed": as_dense(lambda X: X[::-1]),
    "strided": as_dense(lambda X: X.repeat(2, axis=1)[:, ::2]),
    "columns": as_columns,
    "category": as_category(False),
    "category times number": as_category(True),
    "CSR": as_sparse(sparse.csr_array),
    "CSC": as_sparse(sparse.csc_array),
    "CSR float32 int64": as_sparse(sparse.csr_array, np.float32, np.int64),
    "CSC float32 int64": as_sparse(sparse.csc_array, np.float32, np.int64),
}
LAYOUTS = BLOCKS | {"mixture": as_mixture}

pytestmark = pytest.mark.parametrize("layout", LAYOUTS)
few = settings(max_examples=12)
shapes = st.tuples(
    st.sampled_from([1, 2, 7, 9, 31, 65, 257, 1031, 4099]), st.sampled_from([1, 2, 3, 5, 8, 9, 17, 33, 67])
)


def build(layout, shape):
    random, design = np.random.default_rng(shape), _core.Design(shape[0])
    X = LAYOUTS[layout](design, random.normal(0.5, 1, shape), random)
    assert design.shape == shape
    return design, X.astype(float), random


@few
@given(shape=shapes, outputs=st.sampled_from([1, 2, 3, 5, 11]))
def test_predictions(layout, shape, outputs):
    design, X, random = build(layout, shape)
    coef, intercept = random.normal(size=(outputs, shape[1])), random.normal(size=outputs)
    offset = random.normal(size=shape[0])
    expected = gf.reference.predict(X, coef, intercept) + offset[:, None]
    assert_allclose(_core.predict(design, coef, intercept, offset, IDENTITY, 0), expected, atol=1e-12)


@few
@given(shape=shapes, loss=st.sampled_from(["squared", "logistic", "softmax"]), weighted=st.booleans())
def test_cost_gradient_and_hessian(layout, shape, loss, weighted):
    design, X, random = build(layout, shape)
    lines = random.normal(size=(3 if loss == "softmax" else 1, shape[1] + 1)) / 4
    y = draw_target(loss, X[:, 0], random)
    weight = np.append(2.5, random.integers(0, 4, len(X) - 1)) if weighted else np.ones(len(X))
    source = _core.rows(design, y, weight if weighted else None, None, None)
    line = lines if loss == "softmax" else lines[0]
    coef, intercept = line[..., :-1], line[..., -1]
    cost, *slopes = gf.reference.cost_and_gradient(X, y, coef, intercept, loss=loss, sample_weight=weight)
    gradient = np.column_stack([np.atleast_2d(slopes[0]), slopes[1]]).ravel()
    mean, U = gf.reference.predict(X, coef, intercept, loss=loss), np.column_stack([X, np.ones(len(X))])
    if loss == "softmax":
        curvature = mean[:, :, None] * (np.eye(3) - mean[:, None, :])
    else:
        curvature = gf.reference.LOSSES[loss].curvature(U @ line, y, 0)[:, None, None]
    hessian = np.block([[(U.T * weight * each) @ U for each in row] for row in curvature.transpose(1, 2, 0)])
    for request, expected in (
        (_core.gradient_request, gradient),
        (_core.hessian_request, np.append(gradient, hessian / weight.sum())),
    ):
        sums = _core.sums(source, request(loss, 0, lines), 0)
        assert sums[WEIGHT_SUM] == weight.sum()
        assert sums[LOSS_SUM] / weight.sum() == pytest.approx(cost, rel=1e-12)
        assert_allclose(sums[_core.HEADER_SIZE :] / weight.sum(), expected, rtol=1e-11, atol=1e-12)


@few
@given(shape=shapes, weighted=st.booleans())
def test_least_squares(layout, shape, weighted):
    design, X, random = build(layout, shape)
    y, weight = X.sum(axis=1) + random.normal(size=len(X)), random.uniform(1, 3, len(X)) if weighted else None
    (fit,) = _core.fit(_core.rows(design, y, weight, None, None), Settings("squared", 0, 1, True), 0, 0)
    line = Solution._make(fit).parameters
    # A plain weighted solve, whose predictions are unique whatever the rank.
    U, root = np.column_stack([X, np.ones(len(X))]), np.sqrt(weight if weighted else np.ones(len(X)))
    assert_close(U @ line, U @ np.linalg.lstsq(U * root[:, None], y * root)[0], 1e-8)


@pytest.mark.parametrize(("solver", "tolerance"), [("newton", 1e-7), ("cd", 1e-7), ("sgd", 0.02)])
def test_penalised_fits(layout, solver, tolerance):
    design, X, random = build(layout, (523, 13))
    y = draw_target("logistic", X[:, 0] - X[:, 12], random)
    wanted = Settings("logistic", 0, 1, True, solver, penalised=True)
    fit = Solution._make(_core.fit(_core.rows(design, y, None, None, None), wanted, 0.01, 0)[0])
    assert fit.stop == "converged"
    assert_close(
        fit.parameters, np.append(*gf.reference.newton(X, y, loss="logistic", ridge=0.01)), tolerance
    )
