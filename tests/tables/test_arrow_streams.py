"""Arrow streams as X: every call reads one once, and an exhausted one is an error."""

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

import gradfit as gf

random = np.random.default_rng(0)
FRAME = pd.DataFrame({"x": random.normal(size=60), "g": ["a", "b", "c"] * 20, "w": random.uniform(1, 2, 60)})
FRAME["y"] = 2 * FRAME.x + random.normal(size=60)
TABLE = pa.Table.from_pandas(FRAME)
MODEL = gf.LinearRegression().fit(FRAME, "y", "w")


class BareStream:
    """Implements the Arrow stream protocol and nothing else."""

    def __init__(self):
        self._reader = TABLE.to_reader(7)

    def __arrow_c_stream__(self, requested_schema=None):
        return self._reader.__arrow_c_stream__(requested_schema)


def execute_query():
    connection = duckdb.connect()
    connection.register("rows", TABLE)
    return connection.execute("select * from rows")


def get_plotted_points(plot, X):
    axes = plot(MODEL, X, ax=Figure().subplots())
    return np.concatenate(
        [each.get_offsets() for each in axes.collections] + [each.get_xydata() for each in axes.lines]
    )


STREAMS = {
    "reader": lambda: TABLE.to_reader(7),
    "bare": BareStream,
    "relation": lambda: duckdb.connect().from_arrow(TABLE),
    "cursor": execute_query,
}
CALLS = {
    "fit": lambda X: gf.LinearRegression().fit(X, "y", "w").coef_,
    "cross_validated_fit": lambda X: gf.Lasso("cv").fit(X, "y").coef_,
    "partial_fit": lambda X: gf.Ridge(solver="sgd").partial_fit(X, "y").coef_,
    "path": lambda X: gf.Lasso().path(X, "y", 3).coefs,
    "predict": MODEL.predict,
    "predict_interval": MODEL.predict_interval,
    "score": MODEL.score,
    "evaluate": lambda X: MODEL.evaluate(X)["rmse"],
    "summary": lambda X: MODEL.summary(X, cov="cluster", groups="g").std_error,
    "diagnostics": lambda X: MODEL.diagnostics(X).leverage,
    "split": lambda X: np.asarray(gf.train_test_split(X, stratify="g")[1]["x"]),
    "plot_fit": lambda X: get_plotted_points(gf.plot.fit, X),
    "plot_residuals": lambda X: get_plotted_points(gf.plot.residuals, X),
}

pytestmark = pytest.mark.filterwarnings("ignore:Arrow output on a DB-API result")


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_reader_gives_the_result_of_its_table(call):
    reader = STREAMS["reader"]()
    assert_allclose(call(reader), call(FRAME))
    with pytest.raises(ValueError, match=r"no rows.*only once"):
        call(reader)


@pytest.mark.parametrize("name", ["bare", "relation", "cursor"])
def test_other_streams(name):
    for call in CALLS["fit"], CALLS["predict_interval"], CALLS["split"]:
        assert_allclose(call(STREAMS[name]()), call(FRAME))


@pytest.mark.parametrize("name", ["bare", "cursor"])
def test_an_exhausted_stream_is_refused(name):
    MODEL.predict(stream := STREAMS[name]())
    with pytest.raises(ValueError, match="only once"):
        MODEL.predict(stream)


def test_duckdb_types_match_its_pandas_output():
    relation = duckdb.connect().sql("""
        select (['low', 'high', 'mid'])[i % 3 + 1]::enum('low', 'mid', 'high') as size,
            (i * i)::hugeint as square, to_days((i % 7)::int) as wait, sin(i) as y
        from range(30) numbers(i)
    """)
    actual, expected = (gf.LinearRegression().fit(X, "y").equation() for X in (relation, relation.df()))
    assert actual == expected
    assert actual.index("size[mid]") < actual.index("size[high]")
