import runpy
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
CHECKS = {
    "athletes": lambda found: found["descent"].history.cost[-1] < 0.08 and 1.85 < found["predicted"] < 2,
    "corn": lambda found: np.allclose(found["direct"].coef_, found["descent"].coef_, rtol=1e-5),
    "salaries": lambda found: np.allclose(found["learner"].coef_, found["model"].coef_, rtol=1e-5),
    "bank": lambda found: np.allclose([found["slope"], found["intercept"]], [1.5, 2], atol=0.15),
    "classify": lambda found: found["loss"] < 0.16 and found["model"].score(found["test"]) > 0.88,
}


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    def run(name, *files):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [name, *map(str, files)])
        found = runpy.run_path(str(EXAMPLES / f"{name}.py"))
        plt.close("all")
        assert plt.imread(f"{name}.png").std() > 0
        return found, capsys.readouterr().out

    return run


@pytest.mark.parametrize("name", sorted(path.stem for path in EXAMPLES.glob("*.py")))
def test_on_simulated_data(run_example, name):
    found, printed = run_example(name)
    assert CHECKS[name](found)
    assert "simulated" in printed


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("athletes", ["athletes.csv"]),
        ("corn", ["corn.tsv"]),
        ("corn", ["corn_weather.tsv"]),
        ("salaries", ["salaries.csv"]),
        ("classify", ["foods.csv", "digits.csv.gz"]),
    ],
)
def test_on_real_files(run_example, shared_data, name, files):
    found, printed = run_example(name, *(shared_data / file for file in files))
    assert CHECKS[name](found)
    assert "simulated" not in printed
