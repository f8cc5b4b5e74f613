"""From a CSV file to a model, by `gradfit fit` and by a script with pandas and scikit-learn."""

import json
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.agreement import require_agreement
from benchmarks.datasets import Dataset, present
from benchmarks.measure import timed
from benchmarks.report import duration, verdict
from benchmarks.worker import run_python

REPEATS = 2
PEER_SCRIPT = """
import json, sys, pandas
from sklearn.linear_model import LinearRegression
table = pandas.read_csv(sys.argv[1], engine=sys.argv[2])
y = table.pop("y")
print(json.dumps(dict(zip(table, LinearRegression().fit(table, y).coef_))))
"""


def quickest(*arguments: str) -> tuple[float, str]:
    return min(timed(partial(run_python, *arguments)) for _ in range(REPEATS))


def compare_commands(path: Path, description: str, target: float) -> dict[str, str]:
    """Whole commands are timed, imports included. gradfit's also scores a held-out quarter of the rows."""
    peers = {engine: quickest("-c", PEER_SCRIPT, str(path), engine) for engine in ("c", "pyarrow")}
    engine = min(peers, key=peers.__getitem__)
    peer_seconds, peer_output = peers[engine]
    seconds, output = quickest("-m", "gradfit", "fit", str(path), "y ~ .", "--json")
    ours, theirs = json.loads(output)["coefficients"], json.loads(peer_output)
    require_agreement(np.array([ours[term] for term in theirs]), np.array(list(theirs.values())))
    return {
        "CSV file": description,
        "gradfit fit": duration(seconds),
        "peer": f"pandas ({engine} engine) and scikit-learn",
        "its time": duration(peer_seconds),
        "ratio": f"{peer_seconds / seconds:.1f}x",
        "target": verdict(f"{target}x", peer_seconds >= target * seconds),
    }


def compare_shape(rows: int, columns: int, seed: int) -> list[dict[str, str]]:
    dataset = Dataset(rows, columns, seed=seed)
    sample = dataset.generate()
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        present(sample, "Polars").with_columns(y=sample.y).write_csv(path, float_precision=4)
        return [compare_commands(path, str(dataset), 2)]
