"""X, y, weights, offsets and groups selected from one merged, shuffled or Parquet-backed Dask frame."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose

import gradfit as gf

ROW_COUNT = 1200
FEATURES = ["x", "z"]
random = np.random.default_rng(0)
TABLE = pd.DataFrame(random.normal(size=(ROW_COUNT, 3)), columns=["x", "z", "offset"])
TABLE["key"] = random.integers(30, size=ROW_COUNT)
TABLE["group"] = random.integers(12, size=ROW_COUNT)
TABLE["weight"] = random.uniform(0.1, 3, ROW_COUNT)
TABLE["y"] = 2 * TABLE.x - TABLE.z + TABLE.offset + random.normal(size=ROW_COUNT)
LOOKUP = pd.DataFrame({"key": range(30), "extra": np.arange(30.0)})

TRANSFORMS = {
    "parquet": lambda frame: frame,
    "shuffle": lambda frame: frame.shuffle("key", ignore_index=True),
    "set_index": lambda frame: frame.set_index("key"),
    "merge": lambda frame: frame.merge(dd.from_pandas(LOOKUP, npartitions=4), on="key", broadcast=False),
}


@pytest.fixture(scope="module")
def frame(tmp_path_factory):
    directory = tmp_path_factory.mktemp("parts")
    dd.from_pandas(TABLE, npartitions=6).to_parquet(directory, write_index=False)
    return dd.read_parquet(directory)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 2, "processes": True, "dashboard_address": None}
    with (
        LocalCluster(host="127.0.0.1", **options) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(params=["disk", "p2p"])
def scheduler(request):
    """Each scheduler with its default shuffle."""
    scheduler = "threads" if request.param == "disk" else request.getfixturevalue("client")
    with dask.config.set({"scheduler": scheduler, "dataframe.shuffle.method": request.param}, num_workers=4):
        yield


def select_arguments(frame, convert=lambda each: each):
    return [convert(frame[name]) for name in (FEATURES, "y", "weight", "offset")]


EXPECTED = gf.LinearRegression().fit(*select_arguments(TABLE))


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_frames_are_paired(scheduler, frame, transform):
    frame = transform(frame)
    arguments = select_arguments(frame)
    model = gf.LinearRegression().fit(*arguments)
    assert_allclose(model.coef_, EXPECTED.coef_)
    assert model.score(*arguments) == pytest.approx(EXPECTED.score(*select_arguments(TABLE)))
    assert_allclose(
        model.summary(*arguments, cov="cluster", groups=frame.group).std_error,
        EXPECTED.summary(*select_arguments(TABLE), cov="cluster", groups=TABLE.group).std_error,
    )
    assert_allclose(
        np.sort(model.predict(frame[FEATURES], frame.offset).compute()),
        np.sort(EXPECTED.predict(TABLE, TABLE.offset)),
    )


@pytest.mark.parametrize(("name", "lengths"), [("set_index", None), ("merge", True)])
def test_arrays_are_paired(scheduler, name, lengths):
    frame = TRANSFORMS[name](dd.from_pandas(TABLE, npartitions=6))
    arguments = select_arguments(frame, lambda each: each.to_dask_array(lengths=lengths))
    assert_allclose(gf.LinearRegression().fit(*arguments).coef_, EXPECTED.coef_)


def test_arrays_from_parquet_are_paired(frame):
    X, y = frame[["x", "z", "offset", "key", "group", "weight"]], frame.y
    X, y = X.values, y.values
    assert X.numblocks[0] != y.numblocks[0]
    expected = gf.LinearRegression().fit(TABLE.drop(columns="y"), TABLE.y)
    assert_allclose(gf.LinearRegression().fit(X, y).coef_, expected.coef_)


@pytest.mark.parametrize("transform", TRANSFORMS.values(), ids=TRANSFORMS)
def test_predictions_line_up_with_the_frame(scheduler, frame, transform):
    frame, model = transform(frame), gf.LinearRegression().fit(TABLE[FEATURES], TABLE.y)
    if dask.config.get("dataframe.shuffle.method") == "disk" and transform is not TRANSFORMS["parquet"]:
        frame = frame.persist()  # until then, Dask defines no row order
    predicted = model.predict(frame)
    assert predicted.numblocks == (frame.npartitions,)
    assert_allclose(predicted.compute(), model.predict(frame.compute()))


def test_predictions_can_be_assigned_to_a_parquet_frame(frame):
    model = gf.LinearRegression().fit(TABLE[FEATURES], TABLE.y)
    assert_allclose(frame.assign(predicted=model.predict(frame)).compute().predicted, model.predict(TABLE))


def test_a_disk_shuffle_gives_the_same_bits_every_time():
    frame = TRANSFORMS["merge"](dd.from_pandas(TABLE, npartitions=12))
    with dask.config.set(num_workers=4):
        fits = {gf.LinearRegression(formula="y ~ x + z").fit(frame).coef_.tobytes() for _ in range(3)}
    assert len(fits) == 1


def test_derived_columns_and_a_frame_beside_an_array(scheduler):
    frame = TRANSFORMS["merge"](dd.from_pandas(TABLE, npartitions=6))
    frame = frame[frame.x > -1]
    table = TABLE[TABLE.x > -1]
    expected = gf.LinearRegression().fit(table[FEATURES] * 2, table.y - table.y.mean()).coef_
    y = frame.y - frame.y.mean()
    assert_allclose(gf.LinearRegression().fit(frame[FEATURES] * 2, y).coef_, expected)
    assert_allclose(gf.LinearRegression().fit(frame[FEATURES] * 2, y.values).coef_, expected)


def test_pairing_adds_no_round_trip():
    def count_round_trips(*arguments):
        calls = []

        def get(graph, keys, **options):
            calls.append(keys)
            return dask.get(graph, keys, **options)

        with dask.config.set(scheduler=get):
            gf.LinearRegression().fit(*arguments)
        return len(calls)

    frame = TRANSFORMS["merge"](dd.from_pandas(TABLE, npartitions=6))
    assert count_round_trips(frame[FEATURES], frame.y) == count_round_trips(frame[[*FEATURES, "y"]], "y")


@pytest.mark.parametrize("name", ["shuffle", "set_index", "merge"])
def test_rows_from_another_run_of_a_shuffle_are_refused(name):
    frame = TRANSFORMS[name](dd.from_pandas(TABLE, npartitions=6))
    with pytest.raises(ValueError, match="X and y do not come from the same shuffle"):
        gf.LinearRegression().fit(frame[FEATURES].persist(), frame.y)
    with pytest.raises(ValueError, match=r"X comes from a shuffle.*cannot be paired with y"):
        gf.LinearRegression().fit(frame[FEATURES].to_dask_array(lengths=True), frame.y.compute().to_numpy())


def test_a_shuffle_for_a_statistic_leaves_rows_paired():
    frame = dd.from_pandas(TABLE, npartitions=6)
    model = gf.LinearRegression().fit(frame[FEATURES], frame.y / frame.key.nunique())
    assert_allclose(30 * model.coef_, gf.LinearRegression().fit(TABLE[FEATURES], TABLE.y).coef_)


@pytest.mark.parametrize("method", ["disk", "tasks"])
def test_arrays_from_different_shuffles_are_refused(method):
    frame = dd.from_pandas(TABLE, npartitions=6)
    X = frame.shuffle("key", shuffle_method=method)[FEATURES].to_dask_array(lengths=True)
    y = frame.shuffle("key", npartitions=3, shuffle_method=method).y.to_dask_array(lengths=True)
    with pytest.raises(ValueError, match="y must be partitioned like X, but it has 3 partitions and X has 6"):
        gf.LinearRegression().fit(X, y)


@pytest.mark.parametrize(
    "join",
    [
        lambda frame: frame.merge(dd.from_pandas(LOOKUP, npartitions=2), on="key", broadcast=True),
        lambda frame: dd.from_pandas(LOOKUP, npartitions=1).merge(frame, on="key"),
    ],
    ids=["broadcast", "single_partition"],
)
def test_joins_whose_order_depends_on_fused_parquet_partitions(frame, join):
    frame, columns = join(frame), [*FEATURES, "offset", "weight", "group"]
    with pytest.raises(ValueError, match="y must be partitioned like X"):
        gf.LinearRegression().fit(frame[columns].values, frame.y.values)
    model = gf.LinearRegression().fit(frame[FEATURES], frame.y)
    assert_allclose(model.coef_, gf.LinearRegression().fit(TABLE[FEATURES], TABLE.y).coef_)
    assert_allclose(model.predict(frame[FEATURES]).compute(), model.predict(frame[FEATURES].compute()))
