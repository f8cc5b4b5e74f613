"""Independent searches for a better point than gradfit's, and for a separating direction.

Each returns a witness that is checked in extended precision, so an oracle's own rounding fails no fit.
Parameters are a line for each output: the coefficients, then the intercept.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, optimize, sparse

from gradfit.reference import LOSSES

EPSILON = np.finfo(float).eps
LP_TIME_LIMIT = 30


@dataclass
class Objective:
    loss: str
    shape: float
    design: np.ndarray  # X and a column of ones, for the rows with weight
    y: np.ndarray
    shares: np.ndarray
    l1: np.ndarray
    l2: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def from_problem(cls, problem, shape):
        used = problem.shares > 0
        penalised = np.append(np.ones(problem.X.shape[1]), 0)
        intercept_limit = np.inf if problem.intercept else 0
        return cls(
            problem.loss,
            shape,
            np.column_stack([problem.X, np.ones(len(used))])[used],
            problem.y[used],
            problem.shares[used],
            problem.strength * problem.l1_ratio * penalised,
            problem.strength * (1 - problem.l1_ratio) * penalised,
            np.append(problem.lower, -intercept_limit),
            np.append(problem.upper, intercept_limit),
        )

    def select_rows(self, rows):
        return replace(self, design=self.design[rows], y=self.y[rows], shares=self.shares[rows])

    def compute_predictor(self, lines):
        eta = self.design.astype(np.longdouble) @ lines.T
        return eta - eta.max(axis=1, keepdims=True) if self.loss == "softmax" else eta[:, 0]

    def compute_cost(self, lines, nudge=0):
        with np.errstate(all="ignore"):
            losses = LOSSES[self.loss].value(self.compute_predictor(lines) + nudge, self.y, self.shape)
            cost = np.sum(self.shares @ losses) + np.sum(self.l1 * abs(lines) + self.l2 / 2 * lines**2)
        return float(cost) if np.isfinite(cost) else np.inf

    def estimate_cost_rounding(self, lines):
        """What a few roundings of the float64 terms of each prediction can add to the cost."""
        noise = 8 * EPSILON * (abs(self.design) @ abs(lines).T + abs(self.y)[:, None] * self.is_residual_loss)
        eta, value = self.compute_predictor(lines), LOSSES[self.loss].value
        if self.loss == "softmax":
            noise = np.where(self.y[:, None] == np.arange(len(lines)), -noise, noise)
        else:
            noise = noise[:, 0]
        with np.errstate(all="ignore"):
            worst = np.maximum(*(value(eta + sign * noise, self.y, self.shape) for sign in (1, -1)))
            return float(np.sum(self.shares @ np.abs(worst - value(eta, self.y, self.shape))))

    @property
    def is_residual_loss(self):
        return self.loss in ("squared", "huber", "quantile")


def search_segment(objective, lines, direction):
    """The best of a geometric sequence of steps, each kept on its side of 0 and within the bounds."""
    best, least = lines, objective.compute_cost(lines)
    for length in 0.25 ** np.arange(16):
        trial = np.clip(lines + length * direction, objective.lower, objective.upper)
        trial = np.where((objective.l1 > 0) & (trial * lines < 0), 0, trial)
        if (cost := objective.compute_cost(trial)) < least:
            best, least = trial, cost
        elif best is not lines:
            break
    return best


def compute_hessian_root(objective, eta, design):
    if objective.loss != "softmax":
        curvature = LOSSES[objective.loss].curvature(eta, objective.y, objective.shape)
        return design * np.sqrt(objective.shares * curvature).astype(float)[:, None]
    probability = LOSSES["softmax"].mean(eta).astype(float)
    classes = probability.shape[1]
    factors = np.sqrt(objective.shares[:, None] * probability)[:, :, None] * (
        np.eye(classes) - probability[:, None]
    )
    return np.einsum("ikl,ij->iklj", factors, design).reshape(len(design) * classes, -1)


def find_newton_direction(objective, lines):
    eta = objective.compute_predictor(lines)
    slope = (LOSSES[objective.loss].slope(eta, objective.y, objective.shape).T * objective.shares).reshape(
        len(lines), -1
    )
    centre = np.append(np.median(objective.design[:, :-1], axis=0), 0) * np.isinf(objective.upper[-1])
    design = objective.design - centre
    smooth = (slope @ design).astype(float) + objective.l2 * lines
    rising = np.where(lines < objective.upper, smooth + np.where(lines >= 0, 1, -1) * objective.l1, np.inf)
    falling = np.where(lines > objective.lower, smooth + np.where(lines > 0, 1, -1) * objective.l1, -np.inf)
    gradient = np.where(rising < 0, rising, np.maximum(falling, 0)).ravel()
    at_corner = (rising != falling).ravel()
    root = compute_hessian_root(objective, eta, design)
    root = np.vstack([root, np.diag(np.sqrt(np.tile(objective.l2, len(lines))))])
    norms = np.linalg.norm(root, axis=0) + 1e-150
    root = np.linalg.qr(root / norms, "r")
    free = ~at_corner | (gradient != 0)
    direction = np.zeros(len(free))
    for _ in range(10):
        direction[:] = 0
        if not free.any():
            break
        factor = np.linalg.qr(np.vstack([root[:, free], 1e-10 * np.eye(free.sum())]), "r")
        direction[free] = (
            -linalg.cho_solve((factor, False), (gradient / norms)[free], check_finite=False) / norms[free]
        )
        if not (blocked := at_corner & (direction * gradient > 0)).any():
            break
        free &= ~blocked
    direction = direction.reshape(lines.shape)
    direction[:, -1] -= direction @ centre
    return direction


def minimise_smooth(objective, lines, max_iter):
    """An active-set Newton method on the reference's losses."""
    cost = objective.compute_cost(lines)
    for _ in range(max_iter):
        with np.errstate(all="ignore"):
            lines = search_segment(objective, lines, find_newton_direction(objective, lines))
        cost, last_cost = objective.compute_cost(lines), cost
        if not cost < last_cost * (1 - 1e-12):
            break
    return lines


def compute_typical_size(values):
    """Of each column's entries other than 0."""
    return np.array([np.median(abs(column[column != 0])) if column.any() else 1 for column in values.T])


def minimise_pinball(objective, lines):
    """A linear program for the change in the parameters. A ridge is linearised, within a trust region."""
    (start,) = lines
    rows, size = objective.design.shape
    residual = (objective.y - objective.compute_predictor(lines)).astype(float)
    (unit,) = compute_typical_size(residual[:, None])
    centre = np.append(np.median(objective.design[:, :-1], axis=0), 0) * np.isinf(objective.upper[-1])
    spread = compute_typical_size(objective.design - centre)
    design = (objective.design - centre) / spread
    # The solver refuses entries that span too many orders of magnitude.
    row_size = np.maximum(1, abs(design).max(axis=1) / 1e3)
    row_prices = np.minimum(objective.shares * row_size * rows, 1e12)
    identity, eye = sparse.eye_array(rows), sparse.eye_array(size)
    equations = sparse.block_array(
        [[design / row_size[:, None], identity, -identity, None, None], [eye, None, None, -eye, eye]]
    )
    right_side = np.append(
        np.clip(residual / unit / row_size, -1e9, 1e9), -np.clip(start * spread / unit, -1e9, 1e9)
    )
    l1 = rows * objective.l1 / spread
    prices = np.concatenate(
        [
            rows * objective.l2 * start / spread,
            objective.shape * row_prices,
            (1 - objective.shape) * row_prices,
            l1,
            l1,
        ]
    )
    radius = np.where(objective.l2 > 0, 0.1, np.inf)
    limits = [
        np.clip((each - start) * spread / unit, -radius, radius)
        for each in (objective.lower, objective.upper)
    ]
    bounds = [*zip(*limits, strict=True), *[(0, None)] * (2 * rows + 2 * size)]
    result = optimize.linprog(
        prices,
        A_eq=equations,
        b_eq=right_side,
        method="highs-ipm",
        bounds=bounds,
        options={"time_limit": LP_TIME_LIMIT},
    )
    if result.x is None:
        return None
    direction = result.x[:size] * unit / spread
    direction[-1] -= direction @ centre
    return search_segment(objective, lines, direction[None])


def build_margin_rows(objective, outputs):
    """A line for each margin, as a function of the parameters, and whether it may be positive."""
    design, y = objective.design, objective.y
    if objective.loss == "softmax":
        row, other = np.nonzero(y[:, None] != np.arange(outputs))
        contrast = np.eye(outputs)[y[row].astype(int)] - np.eye(outputs)[other]
        return np.einsum("ik,ij->ikj", contrast, design[row]).reshape(len(row), -1), np.ones(
            len(row), dtype=bool
        )
    sign = np.where(y == 0, -1, 1)
    return design * sign[:, None], (y == 0) | (objective.loss == "logistic")


def compute_direction_limits(objective, outputs):
    """Softmax can add a constant to every class, so only two bounds on a coefficient restrict it."""
    free = objective.l1 + objective.l2 == 0
    falls, rises = free & np.isinf(objective.lower), free & np.isinf(objective.upper)
    if outputs > 1:
        falls = rises = falls | rises
    return np.tile(np.where(falls, -np.inf, 0), outputs), np.tile(np.where(rises, np.inf, 0), outputs)


def centre_objective(objective):
    centre = np.append(np.median(objective.design[:, :-1], axis=0), 0) * np.isinf(objective.upper[-1])
    return replace(objective, design=objective.design - centre), centre


def count_separated_margins(objective, direction):
    """0 unless no margin falls along `direction`, beyond rounding error in a typical row."""
    outputs = len(direction)
    lower, upper = compute_direction_limits(objective, outputs)
    if ((direction.ravel() < lower) | (direction.ravel() > upper)).any():
        return 0
    lines, one_sided = build_margin_rows(objective, outputs)
    margins = lines.astype(np.longdouble) @ direction.ravel()
    centred = centre_objective(objective)[0].design
    size = np.median(abs(centred[:, :-1]) @ abs(direction[:, :-1]).T, axis=0).max()
    size = max(size, np.max(abs(direction[:, :-1]) * np.minimum(compute_typical_size(centred[:, :-1]), 1)))
    noise = 1e-9 * size + 64 * EPSILON * (abs(lines) @ abs(direction.ravel()))
    if (np.where(one_sided, -margins, abs(margins)) > noise).any():
        return 0
    return int(np.sum(margins > 1e3 * noise))


def find_separating_direction(objective, outputs):
    """Maximises the sum of the margins, with each between 0 and 1, by linear programming."""
    centred, centre = centre_objective(objective)
    spread = compute_typical_size(centred.design)
    lines, one_sided = build_margin_rows(replace(centred, design=centred.design / spread), outputs)
    lines /= np.maximum(1, abs(lines).max(axis=1, keepdims=True) / 1e6)
    lower, upper = compute_direction_limits(objective, outputs)
    result = optimize.milp(
        -lines[one_sided].sum(axis=0),
        constraints=optimize.LinearConstraint(sparse.csr_array(lines), 0, 1.0 * one_sided),
        bounds=optimize.Bounds(lower, upper),
        options={"time_limit": LP_TIME_LIMIT},
    )
    if result.x is None:
        return None
    direction = np.clip(result.x, lower, upper).reshape(outputs, -1) / spread
    direction[:, -1] -= direction @ centre
    return direction
