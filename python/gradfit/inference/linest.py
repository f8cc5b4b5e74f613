"""The spreadsheet function LINEST."""

from typing import Any

import numpy as np

from .._engine import Floats
from ..data import arrays
from ..estimators.parameters import MOST_COLUMNS_DESCRIBED
from ..estimators.regressors import LinearRegression


def linest(y: Any, X: Any = None, const: bool = True, stats: bool = False) -> Floats:
    """The slopes from the last column to the first, and then the intercept.

    With `stats`, that is the first of five rows. Then come the standard errors; R² and the residual standard
    deviation; F and the residual degrees of freedom; and the regression and residual sums of squares. NaN
    stands for #N/A. An aliased column has 0 for its slope and its error. Without X, the one column is 1, 2, 3
    and so on.
    """
    arrays.check_aligned(X, y=y)
    y = arrays.as_numbers(y, "y")
    if y.ndim > 2 or (y.ndim == 2 and 1 not in y.shape):
        raise ValueError(f"y must be one row or one column, but its shape is {y.shape}.")
    X = arrays.as_matrix(np.arange(1.0, y.size + 1) if X is None else X, one_column=True)
    if y.ndim == 2 and len(y) == 1 and X.shape[1] == y.size:
        X = X.T
    model = LinearRegression(fit_intercept=bool(const)).fit(X, y.ravel())
    first_row = np.append(model.coef_[::-1], model.intercept_)
    if not stats:
        return first_row
    summary = model.summary() if X.shape[1] <= MOST_COLUMNS_DESCRIBED else model.summary(X, y.ravel())
    found = summary.stats
    table = np.full((5, len(first_row)), np.nan)
    table[0] = first_row
    table[1, : len(summary.std_error)] = summary.std_error[::-1]
    table[1, [X.shape[1] - 1 - column for column in model.aliased_ or []]] = 0
    table[2:, :2] = [
        [found["r2"], found.get("residual_std", np.nan)],
        [found.get("f_statistic", np.nan), found.get("df_resid", 0)],
        [found["null_deviance"] - found["deviance"], found["deviance"]],
    ]
    return table
