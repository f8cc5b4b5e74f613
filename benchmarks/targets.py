"""The speed targets: how many times faster than its fastest peer gradfit should be."""

from functools import partial

from benchmarks.cases import Case
from benchmarks.datasets import Dataset

MILLION = 1_000_000
GRAM = "gradfit descends on the Gram matrix"
LIBRARIES_ONLY = {"numpy_is_peer": False, "note": "the target is against libraries, not bare NumPy"}

core, losses, tables, penalties = (
    partial(Case, group) for group in ("core", "losses", "tables", "penalties")
)
scaled = partial(Dataset, scaled=True)
least_squares = partial(core, "least squares", "least squares")
logistic = partial(losses, "logistic, alpha=1", "logistic", alpha=1)
lasso_path = partial(penalties, "lasso path, 100 alphas", "path")


def descent(steps: int, loss: str, dataset: Dataset, target: float) -> Case:
    work, note = f"gradient descent, {steps} fixed-rate steps, {loss}", GRAM if loss == "squared" else ""
    return core(work, "descent", dataset, target, steps=steps, note=note)


TARGETS = [
    core("squared cost and gradient", "gradient", scaled(MILLION, 50), 2),
    core("logistic cost and gradient", "gradient", scaled(MILLION, 50, "binary"), 4),
    descent(200, "squared", scaled(200, 2), 30),
    descent(200, "logistic", scaled(10_000, 30, "binary"), 4),
    descent(100, "squared", scaled(MILLION, 50), 50),
    least_squares(Dataset(200, 5), 10, **LIBRARIES_ONLY),
    least_squares(Dataset(10_000, 30), 3),
    least_squares(Dataset(MILLION, 10), 3),
    least_squares(Dataset(MILLION, 50), 3),
    core("least squares, column order", "least squares", Dataset(MILLION, 50), 3, "column order"),
    least_squares(Dataset(100_000, 500), 2),
    core("predict", "predict", Dataset(1, 50), 20, **LIBRARIES_ONLY),
    core("predict", "predict", Dataset(MILLION, 50), 2, **LIBRARIES_ONLY),
    logistic(Dataset(10_000, 30, "binary"), 5),
    logistic(Dataset(MILLION, 50, "binary"), 6),
    logistic(scaled(MILLION, 50, "binary"), 3),
    logistic(scaled(50_000, 500, "binary"), 2),
    losses("softmax, 10 classes, alpha=1", "softmax", scaled(60_000, 200, "classes"), 3, alpha=1),
    losses("Poisson", "poisson", Dataset(MILLION, 50, "counts"), 6),
    losses("least squares by SGD, 5 passes, to 1e-3", "sgd", scaled(MILLION, 50), 8),
    losses("median regression, t(3) noise", "quantile", Dataset(100_000, 20, "heavy-tailed"), 10),
    tables(
        "Poisson on a data frame",
        "poisson",
        Dataset(MILLION, 10, "counts", category_levels=(3, 8, 20, 50, 150, 600)),
        3,
        "pandas",
    ),
    tables(
        "sparse logistic, alpha=1",
        "logistic",
        Dataset(200_000, 100_000, "binary", entries_per_row=50),
        2,
        "sparse",
        alpha=1,
    ),
    lasso_path(scaled(100_000, 200, true_columns=20), 2),
    lasso_path(scaled(500, 20_000, true_columns=20), 8),
    penalties(
        "L1 logistic, alpha=200", "l1 logistic", scaled(100_000, 200, "binary", true_columns=20), 3, alpha=200
    ),
    Case(
        "inference",
        "least squares with standard errors",
        "summary",
        Dataset(MILLION, 50),
        80,
        **LIBRARIES_ONLY,
    ),
]
