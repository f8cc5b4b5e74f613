import base64
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest

from gradfit import __main__
from gradfit.cli import messages


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit absent.csv y~x", "absent.csv: No such file"),
        ("fit . y~x", "folder"),
        ("fit homes.csv", "FORMULA"),
        ("fit homes.csv price~aera", "did you mean 'area'"),
        ("fit homes.csv area+town", "needs a target"),
        ("fit homes.csv price~log(visits)", "data row"),
        ("fit homes.csv price~area --model lineal", "lineal"),
        ("fit homes.csv town~area --model linear", "holds text"),
        ("fit homes.csv sold~area --solver direct", "--solver direct cannot"),
        ("fit homes.csv price~area --alpha much", "--alpha"),
        ("fit homes.csv price~area --alpha cv --stream", "in memory"),
        ("fit homes.csv price~area --test-size 25", "--test-size"),
        ("fit homes.csv price~area --quantile 0.9", "--model quantile"),
        ("fit homes.csv price~area --weights visit", "did you mean 'visits'"),
        ("fit homes.csv price~area --learning-rate 5", "--learning-rate 5 is too large"),
        ("fit homes.csv price~area --save no/m.json", "does not exist"),
        ("fit homes.csv price~area --save a --report ./a", "overwrite the output of --save"),
        ("fit homes.csv price~area --save link.csv", "overwrite the input"),
        ("fit homes.csv price~area --report twin.csv", "overwrite the input"),
        ("predict m.json homes.csv -o homes.csv", "overwrite the input"),
        ("predict m.json homes.csv -o m.json", "overwrite the input"),
        ("predict m.json homes.csv -o out.xlsx", "workbooks"),
        ("predict m.json homes.csv --interval 95", "--interval"),
        ("predict m.json homes.csv --probabilities", "logistic"),
        ("predict homes.csv m.json", "not a gradfit model"),
        ("predict m.json other.csv", "no column 'area'"),
        ("summery m.json", "summary"),
    ],
)
def test_a_mistake_gets_a_short_message_and_changes_nothing(gradfit, homes, command, cause):
    gradfit("fit", "homes.csv", "price ~ area", "--save", "m.json", "--test-size", 0)
    Path("link.csv").symlink_to("homes.csv")
    Path("twin.csv").hardlink_to("homes.csv")
    Path("other.csv").write_text("a,b\n1,2\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    status, out, err = gradfit(*shlex.split(command))
    message = err.partition("Error: ")[2]
    assert (status != 0, out) == (True, "")
    assert cause in message
    assert len(message.splitlines()) <= 2
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_bad_formula_is_pointed_at(gradfit, homes):
    cause, text, pointer = gradfit("fit", "homes.csv", "price ~ area^2").err.splitlines()
    assert "poly(x, 2)" in cause
    assert text[len(pointer) - 1] == "^"


def test_a_warning_is_one_line_that_names_the_flag(gradfit, homes):
    status, _, err = gradfit("fit", "homes.csv", "sold ~ area", "--max-iter", 1)
    assert (status, err.count("Warning: ")) == (0, 1)
    assert "Raise --max-iter" in err


@pytest.mark.parametrize("slip", ["East", "east.", "\N{FULLWIDTH LATIN SMALL LETTER E}ast"])
def test_labels_that_look_alike_get_a_warning(gradfit, homes, slip):
    homes.with_columns(homes["town"].scatter(0, slip)).write_csv("homes.csv")
    warning = gradfit("fit", "homes.csv", "price ~ town").err.partition("Warning: ")[2]
    assert repr(slip) in warning
    assert "'east'" in warning


def test_quoted_text_is_not_reworded():
    message = "Column 'max_iter at row 1' is odd at row 0. Use solver=\"auto\"."
    assert (
        messages.in_command_terms(message)
        == "Column 'max_iter at row 1' is odd in data row 1. Use --solver auto."
    )


def test_users_text_stays_text_in_the_terminal_and_the_report(gradfit, homes):
    name, level = r"$\frac$ <b>[red]", "z<script>\x1b[2J$x^$ 東"
    homes.with_columns(pl.col("town").replace("west", level)).rename({"area": name}).write_csv("homes.csv")
    status, out, err = gradfit("fit", "homes.csv", f"price ~ `{name}` + town", "--report", "r.html")
    assert (status, "\x1b" in out + err, "Warning" in err) == (0, False, False)
    page = Path("r.html").read_text(encoding="utf-8")
    assert not re.search(r"<script|<b>|\x1b|https?:|Not drawn", page)
    pictures = [
        ElementTree.fromstring(base64.b64decode(each)) for each in re.findall(r'base64,([^"]+)', page)
    ]
    labels = {text for picture in pictures for text in picture.itertext()}
    assert len(pictures) == 6
    assert {name, r"town[z<script>\x1b[2J$x^$ 東]"} <= labels


def test_long_work_shows_progress_on_a_terminal(gradfit, homes, monkeypatch):
    monkeypatch.setattr(messages, "QUIET_SECONDS", 0)
    monkeypatch.setenv("TERM", "xterm")
    assert "Reading" not in gradfit("fit", "homes.csv", "price ~ area").err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    found = gradfit("fit", "homes.csv", "price ~ area", "--json")
    assert "Reading" in found.err
    assert found.json()["converged"]


@pytest.mark.parametrize("command", [[], ["fit"], ["predict"], ["evaluate"], ["summary"]])
def test_help_has_examples(gradfit, command):
    status, out, _ = gradfit(*command, "--help")
    assert (status, "Examples:" in out) == (0, True)


def test_a_missing_extra_is_a_one_line_hint(monkeypatch):
    monkeypatch.setitem(sys.modules, "typer", None)
    with pytest.raises(SystemExit, match=r'needs typer: pip install "gradfit\[cli\]"$'):
        __main__.main()


def test_a_closed_pipe_ends_quietly(gradfit, homes):
    gradfit("fit", "homes.csv", "price ~ town", "--save", "m.json")
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "gradfit", "predict", "m.json", "homes.csv"]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (1, b"")
