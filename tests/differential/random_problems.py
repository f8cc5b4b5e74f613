"""Seeded random problems with the features that break solvers."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from support import ESTIMATORS, alpha_for, draw_target, estimator

# (rows, columns) at which the core changes method. Each is drawn from either side.
THRESHOLDS = {
    "double-double refinement": (2000, 8),
    "quantile band": (1500, 3),
    "sampled Hessian": (4000, 12),
    "sampled start": (8000, 6),
    "Cholesky in the interior-point method": (400, 100),
    "factorisable with few rows": (60, 200),
    "as many columns as rows": (220, 220),
    "row space": (70, 210),
    "stored information": (800, 256),
}
LARGE_THRESHOLDS = {
    "softmax factor": ("softmax", 1600, 399),
    "sparse conjugate gradients": (None, 2500, 900),
    "largest factor": (None, 4300, 3999),
}
FEATURES = [
    "heavy tails",
    "sentinel",
    "sentinel rows",
    "ties",
    "rare levels",
    "collinear",
    "outliers",
    "units",
]
SENTINELS = [-9999, 99999999, -9999999999, 1e15, -1e20, -3.4e38]


@dataclass
class Problem:
    seed: int
    loss: str
    X: np.ndarray
    y: np.ndarray
    weight: np.ndarray | None
    sentinel_rows: np.ndarray
    strength: float
    l1_ratio: float
    lower: np.ndarray
    upper: np.ndarray
    intercept: bool
    quantile: float
    layout: str
    features: list[str]

    def __str__(self):
        bounded = np.isfinite(self.lower).any() or np.isfinite(self.upper).any()
        return (
            f"seed {self.seed}: {self.loss} {self.X.shape} {self.layout} {self.features} "
            f"strength={self.strength:.1e} l1_ratio={self.l1_ratio} {bounded=} intercept={self.intercept}"
        )

    @property
    def shares(self):
        weight = np.ones(len(self.y)) if self.weight is None else self.weight
        return weight / weight.sum()

    def fit(self, **options):
        total_weight = len(self.y) if self.weight is None else self.weight.sum()
        limits = enumerate(zip(self.lower, self.upper, strict=True))
        model = estimator(
            self.loss,
            alpha_for(self.loss, self.strength, total_weight),
            l1_ratio=self.l1_ratio,
            bounds={index: pair for index, pair in limits if np.isfinite(pair).any()},
            fit_intercept=self.intercept,
            **({"quantile": self.quantile} if self.loss == "quantile" else {}),
            **options,
        )
        convert = {"C": np.asarray, "F": np.asfortranarray, "float32": np.float32, "sparse": sparse.csr_array}
        return model.fit(convert[self.layout](self.X), self.y, self.weight)


def draw_shape(loss, rng, large):
    if large:
        only, rows, columns = list(LARGE_THRESHOLDS.values())[rng.integers(len(LARGE_THRESHOLDS))]
        if loss == "softmax":  # the oracle's dense Hessian would not fit in memory beside the others
            only, rows, columns = LARGE_THRESHOLDS["softmax factor"]
        return only or loss, rows, columns + int(rng.choice([-2, 2]))
    if rng.random() < 0.97:
        return loss, int(np.exp(rng.uniform(np.log(8), np.log(1400)))), int(rng.integers(1, 9))
    rows, columns = list(THRESHOLDS.values())[rng.integers(len(THRESHOLDS))]
    if columns < 100:
        return loss, int(rows * rng.choice([0.97, 1.03])), columns
    return loss, rows, columns + int(rng.choice([-2, 2]))


def draw_columns(rows, columns, features, rng):
    """Returns X and a linear predictor that depends on it."""
    X = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    if columns > 300:
        X *= rng.random(X.shape) < 8 / columns
    if "ties" in features:
        X = X.round()
    if "rare levels" in features:
        count = max(1, columns * 2 // 3)
        level = rng.zipf(rng.uniform(1.2, 2.5), rows) % (count + 1)
        level = np.roll(np.arange(count + 1), rng.integers(2))[level]
        X[:, -count:] = level[:, None] == np.arange(1, count + 1)
    coef = rng.normal(size=columns) * rng.choice([0.3, 1, 3], p=[0.4, 0.5, 0.1]) / np.sqrt(min(columns, 100))
    if "heavy tails" in features:
        count = rng.integers(1, min(columns, 3) + 1)
        tails = (
            rng.standard_cauchy((rows, count)) if rng.random() < 0.5 else rng.lognormal(0, 4, (rows, count))
        )
        X[:, :count] = tails
    eta = X @ coef + rng.normal()
    if "collinear" in features and columns >= 2:
        year = rng.integers(1990, 2021, rows).astype(float)
        degree = min(columns, 3)
        X[:, :degree] = year[:, None] ** np.arange(1, degree + 1)
        eta += ((year - 2005) / 15) ** degree
    elif "units" in features:
        X = X * 10 ** rng.uniform(-3, 4, columns) + rng.uniform(0, 50, columns) * (columns <= 300)
    return X, eta


def draw_response(loss, eta, features, rng):
    if loss in ("poisson", "gamma", "tweedie"):
        eta = np.clip(eta, -6, 6)
    y = draw_target(loss, eta, rng)
    is_numeric = loss in ("squared", "huber", "quantile")
    if "ties" in features and is_numeric:
        y = np.maximum(y.round(), 0) if rng.random() < 0.5 else y.round()
    if "outliers" in features and loss not in ("logistic", "softmax", "squared_hinge"):
        y[rng.integers(len(y), size=2)] = 10 ** rng.uniform(3, 12 if is_numeric else 7)
    # Every class occurs, and a count is positive.
    first = {
        "logistic": [0, 1],
        "squared_hinge": [0, 1],
        "softmax": [0, 1, 2],
        "poisson": [1],
        "tweedie": [1],
    }
    y[: len(first.get(loss, []))] = first.get(loss, [])
    return y


def add_sentinels(X, features, rng):
    """Returns the rows that got one."""
    rows, columns = X.shape
    changed = np.zeros(rows, dtype=bool)
    if "sentinel" in features:
        for column in rng.permutation(columns)[: rng.integers(1, 3)]:
            row = rng.choice(np.flatnonzero(~changed))
            X[row, column], changed[row] = rng.choice(SENTINELS), True
    elif "sentinel rows" in features:
        changed[rng.integers(rows, size=rng.integers(1, 3))] = True
        X[changed] = rng.choice(SENTINELS[:2])
    return changed


def draw_weights(rows, rng):
    kind = rng.choice(["none", "integer", "uneven"], p=[0.55, 0.2, 0.25])
    if kind == "none":
        return None, []
    weight = 1.0 * rng.integers(0, 4, rows) if kind == "integer" else rng.lognormal(0, 4, rows)
    weight[:3] += weight[:3] == 0
    return weight, [f"{kind} weights"]


def draw_bounds(X, rng):
    columns = X.shape[1]
    lower, upper = np.full(columns, -np.inf), np.full(columns, np.inf)
    kind = rng.choice(["none", "positive", "box"], p=[0.7, 0.15, 0.15])
    if kind == "positive":
        lower[:] = 0
    elif kind == "box":
        size = 10 ** rng.uniform(-2, 2, columns) / (1 + np.median(np.abs(X), axis=0))
        lower = np.where(rng.random(columns) < 0.5, -size, lower)
        upper = np.where(rng.random(columns) < 0.5, size, upper)
    return lower, upper


def draw_problem(seed, large=False):
    rng = np.random.default_rng(seed)
    loss, rows, columns = draw_shape(list(ESTIMATORS)[seed % len(ESTIMATORS)], rng, large)
    features = [str(name) for name in FEATURES if rng.random() < 0.22]
    if large and "sentinel rows" in features:
        features.remove("sentinel rows")  # every step would be a dense QR of thousands of columns
    X, eta = draw_columns(rows, columns, features, rng)
    y = draw_response(loss, eta, features, rng)
    sentinel_rows = add_sentinels(X, features, rng)
    layout = "sparse" if columns > 300 else str(rng.choice(["C", "C", "F", "float32", "sparse"]))
    if layout == "float32":
        # Powers of the year differ from a line by less than float32 resolves, so they are rightly aliased.
        layout = "C" if "collinear" in features else layout
        X = X.astype(np.float32).astype(float)
    weight, weight_features = draw_weights(rows, rng)
    penalised = loss == "squared_hinge" or rng.random() < 0.5
    return Problem(
        seed=seed,
        loss=loss,
        X=X,
        y=y,
        weight=weight,
        sentinel_rows=sentinel_rows,
        strength=10 ** rng.uniform(-6, 0) if penalised else 0.0,
        l1_ratio=float(rng.choice([0, 0, 0.5, 1])),
        lower=(bounds := draw_bounds(X, rng))[0],
        upper=bounds[1],
        intercept=bool(rng.random() < 0.9),
        quantile=float(rng.choice([0.5, 0.5, 0.1, 0.9, 0.99])),
        layout=layout,
        features=features + weight_features,
    )
