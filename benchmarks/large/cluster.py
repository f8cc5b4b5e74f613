"""A logistic fit on a persisted Dask array, against dask-glm's Newton method."""

from collections.abc import Callable
from functools import partial
from tempfile import TemporaryDirectory

import dask.array as da
import numpy as np
from dask import config, delayed, persist
from distributed import Client, LocalCluster, wait

from benchmarks.agreement import require_agreement
from benchmarks.datasets import Array, Dataset
from benchmarks.measure import median_seconds
from benchmarks.report import duration, verdict
from benchmarks.worker import is_installed

ROWS, COLUMNS, PARTITIONS, WORKERS, TARGET = 4_000_000, 50, 8, 2, 5
BUDGET = 3


def partition(dataset: Dataset, part: int) -> tuple[Array, Array]:
    sample = dataset.generate(part)
    return sample.X.astype(np.float64), sample.y


def persisted(dataset: Dataset) -> tuple[da.Array, da.Array]:
    parts = [delayed(partition, nout=2)(dataset, part) for part in range(PARTITIONS)]
    X = da.concatenate([da.from_delayed(X, (dataset.rows, COLUMNS), float) for X, _ in parts])
    y = da.concatenate([da.from_delayed(y, (dataset.rows,), float) for _, y in parts])
    X, y = persist(X, y)
    wait([X, y])
    return X, y


def fit_gradfit(X: da.Array, y: da.Array) -> Array:
    import gradfit as gf

    model = gf.LogisticRegression().fit(X, y)
    return np.append(model.coef_, model.intercept_)


def warm_median(fit: Callable[[], Array]) -> tuple[float, Array]:
    coef = fit()
    return median_seconds(fit, BUDGET), coef


def time_dask_glm(X: da.Array, y: da.Array) -> tuple[float, Array]:
    from dask_glm.algorithms import newton

    # It fits no intercept of its own; adding the column of ones is not charged to it.
    design = X.map_blocks(
        np.insert, COLUMNS, 1, axis=1, chunks=(X.chunks[0], COLUMNS + 1), meta=X._meta
    ).persist()
    wait(design)
    # Newton's method does not depend on units, and its last step squares the error that `tol` allows.
    return warm_median(partial(newton, design, y, tol=1e-3, normalize=False))


def compare(scale: float, seed: int) -> list[dict[str, str]]:
    if not is_installed("dask_glm"):
        return [{"Dask": "dask-glm is absent"}]
    dataset = Dataset(int(scale * ROWS) // PARTITIONS, COLUMNS, "binary", seed=seed)
    with (
        TemporaryDirectory() as folder,
        config.set({"temporary-directory": folder}),
        LocalCluster(n_workers=WORKERS, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster),
    ):
        X, y = persisted(dataset)
        peer_seconds, reference = time_dask_glm(X, y)
        seconds, coef = warm_median(partial(fit_gradfit, X, y))
    require_agreement(coef, reference)
    return [
        {
            "logistic on Dask": f"{X.shape[0]:,} x {COLUMNS}, {PARTITIONS} partitions, {WORKERS} workers",
            "gradfit": duration(seconds),
            "dask-glm newton": duration(peer_seconds),
            "ratio": f"{peer_seconds / seconds:.1f}x",
            "target": verdict(f"{TARGET}x", peer_seconds >= TARGET * seconds),
        }
    ]
