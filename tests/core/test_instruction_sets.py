"""The kernels are chosen at import, so each of the other instruction sets needs its own process."""

from pathlib import Path

import pytest

import gradfit as gf
from gradfit import _core
from support import run_python

CONFIGURATION = _core.configuration()
OTHERS = [
    each for each in CONFIGURATION["supported_instruction_sets"] if each != CONFIGURATION["instruction_set"]
]


@pytest.mark.parametrize("name", OTHERS)
def test_the_kernel_tests_pass(name):
    report = run_python("import gradfit; gradfit.show_config()", GRADFIT_ISA=name)
    assert f"instruction set:  {name}\n" in report
    files = [Path(__file__).with_name(f"test_{topic}.py") for topic in ("layouts", "losses", "nist")]
    assert "passed" in run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", *files, GRADFIT_ISA=name)


def test_show_config_names_the_version_and_the_instruction_set(capsys):
    gf.show_config()
    report = capsys.readouterr().out
    assert gf.__version__ in report
    assert CONFIGURATION["instruction_set"] in report
