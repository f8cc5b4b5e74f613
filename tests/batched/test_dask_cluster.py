"""Fits on a Dask cluster of two worker processes."""

import os
import pickle

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pytest
from batched_cases import FRAME, PARTS, assert_same_as_in_memory, every_case, simulated
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import gradfit as gf
from gradfit.data.order_statistics import quantiles

X = FRAME[["x", "drift", "shift"]].to_numpy()


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "processes": True, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **options) as cluster,
        Client(cluster, set_as_default=False) as connected,
    ):
        yield connected


@pytest.fixture
def results(client):
    """Runs Dask on the cluster, and keeps everything that comes back."""
    received = []

    def get(graph, keys, **options):
        received.append(client.get(graph, keys, **options))
        return received[-1]

    with dask.config.set(scheduler=get):
        yield received


@pytest.fixture
def in_process():
    with dask.config.set(scheduler="synchronous"):
        yield


@every_case
def test_frames_give_the_fit_in_memory(in_process, model, options):
    assert_same_as_in_memory(model, options, dd.from_pandas(FRAME, npartitions=PARTS))


@pytest.mark.parametrize(
    ("model", "target"),
    [
        (gf.LinearRegression(), "amount"),
        (gf.Lasso(0.01, standardize=True), "amount"),
        (gf.LogisticRegression(), "label"),
        (gf.PoissonRegressor(), "count"),
    ],
    ids=repr,
)
def test_arrays_on_the_cluster(results, model, target):
    y, weight = (
        (FRAME.label == "yes" if model.labelled else FRAME[target]).to_numpy(),
        FRAME.weight.to_numpy(),
    )
    expected = model.fit(X, y, weight).coef_
    lazy = da.from_array(X, chunks=((400,) * 10 + (0,), 2))
    assert_allclose(model.fit(lazy, da.from_array(y, chunks=1500), weight).coef_, expected, rtol=1e-6)
    if model.alpha == 0 and not model.labelled:
        assert_allclose(
            model.predict_interval(lazy, kind="mean").compute(), model.predict_interval(X, kind="mean")
        )
    results.clear()
    predicted = model.predict(lazy)
    assert (results, predicted.shape) == ([], (len(X),))
    assert_allclose(predicted.compute(), model.predict(X))


def test_no_rows_reach_the_client(client, results):
    model = gf.LinearRegression(
        formula="amount ~ poly(drift, 3) + bs(x, df=4) + shop + gappy", missing="impute"
    )
    sizes = []
    for rows in 2000, 20_000:
        frame = simulated(rows)
        results.clear()
        found = model.fit(client.persist(dd.from_pandas(frame, npartitions=2))).coef_
        sent = [pickle.dumps(each) for each in results]
        sizes.append(max(map(len, sent)))
        # One typical value serves as the column's centre.
        assert sum(value.tobytes() in b"".join(sent) for value in frame.drift.to_numpy()[::20]) <= 1
        assert_allclose(found, model.fit(frame).coef_, rtol=1e-6)
    assert sizes[1] < 1.5 * sizes[0]


def test_a_pass_for_each_iteration(results):
    model = gf.LogisticRegression().fit(da.from_array(X, chunks=(1000, 3)), (FRAME.label == "yes").to_numpy())
    # The same five other passes as from files, and a look at the first partition.
    assert len(results) <= model.n_iter_ + 6
    assert max(len(pickle.dumps(each)) for each in results) < 2000


def test_unknown_categories_and_empty_partitions(in_process):
    frame = dd.from_pandas(
        FRAME[["x", "shop", "amount", "drift"]][::-1].reset_index(drop=True), npartitions=PARTS
    )
    frame = frame[frame.drift < 1e9 + 7400].astype({"shop": "category"})
    model = gf.LinearRegression().fit(frame[["x", "shop"]], frame.amount)
    expected = gf.LinearRegression(formula="amount ~ x + shop").fit(FRAME[FRAME.drift < 1e9 + 7400])
    assert model.equation() == expected.equation()
    assert_allclose(model.predict(frame).compute(), expected.predict(frame.compute()))


def test_a_formula_on_a_dask_array(in_process):
    model, y = gf.LinearRegression(formula="poly(x0, 2) * x2"), FRAME.amount.to_numpy()
    assert_allclose(model.fit(da.from_array(X, chunks=(1000, 3)), y).coef_, model.fit(X, y).coef_)


@pytest.mark.parametrize("convert", [list, np.array, lambda labels: labels.to_numpy(dtype=object)])
def test_text_labels_beside_a_dask_array(in_process, convert):
    model = gf.LogisticRegression().fit(da.from_array(X, chunks=(1000, 3)), convert(FRAME.label))
    assert_allclose(model.coef_, gf.LogisticRegression().fit(X, FRAME.label).coef_, rtol=1e-6)


def test_a_skipped_row_has_no_label(in_process):
    model = gf.LogisticRegression(formula="gappy", missing="drop").fit(FRAME, 1 * (FRAME.label == "yes"))
    frame = FRAME.sort_values("gappy", ignore_index=True)
    assert (
        model.predict(dd.from_pandas(frame, npartitions=PARTS)).compute().tolist()
        == model.predict(frame).tolist()
    )


def test_weights_that_are_all_zero(in_process):
    with pytest.raises(ValueError, match="weights are all zero"):
        gf.LinearRegression().fit(da.from_array(X, chunks=(1000, 3)), X[:, 0], 0.0)


def test_errors_name_the_partition(in_process):
    frame = dd.from_pandas(FRAME.assign(x=FRAME.x.mask(FRAME.index == 2005)), npartitions=PARTS)
    with pytest.raises(ValueError, match=r"Partition 2: Column 'x'.*row 5"):
        gf.LinearRegression(formula="amount ~ x").fit(frame)
    with pytest.raises(ValueError, match="partitioned like X"):
        gf.LinearRegression().fit(frame[["x"]], frame.amount.repartition(npartitions=2))
    with pytest.raises(ValueError, match="X has 4000 rows, but y has 5"):
        gf.LinearRegression().fit(da.from_array(X), np.ones(5))


@pytest.mark.parametrize(
    "values", [X[:, 0], X[:, 1], X[:, 0].round(), X[:1, 0], np.array([-0.0, 0, 1e-320, -1e300])]
)
def test_quantiles_from_counts_are_exact(values):
    shares = np.linspace(0, 1, 8)
    found = quantiles(lambda count: sum(map(count, np.array_split(values, 3))), shares)
    assert_allclose(found, np.quantile(values, shares), rtol=1e-14)


def test_a_worker_that_dies_changes_nothing(client, results, tmp_path):
    def dying(block, block_id=None):
        """Its worker ends abruptly on this block's fourth reading."""
        if block_id[0] == 2 and os.getpid() != test_process:
            with open(tmp_path / "readings", "a") as log:
                print(os.getpid(), file=log)
            if len((tmp_path / "readings").read_text().split()) == 4:
                os._exit(1)
        return block

    test_process, y = os.getpid(), (FRAME.label == "yes").to_numpy()
    lazy = da.from_array(X, chunks=(1000, 3))
    expected = gf.LogisticRegression().fit(lazy, y)
    model = gf.LogisticRegression().fit(lazy.map_blocks(dying, meta=X[:0]), y)
    readers = (tmp_path / "readings").read_text().split()
    assert readers[3] not in readers[4:] != []
    assert_array_equal(model.coef_, expected.coef_)
