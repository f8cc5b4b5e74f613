"""The commands, their flags, and how a failure is shown."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from .._core import __version__
from .flags import with_reading_flags
from .messages import in_command_terms, note
from .outputs import check_outputs
lazy from ..storage import load
lazy from . import fitting, predicting, report, results, saved
lazy from .models import Recipe

ModelName = Literal[
    "auto", "linear", "logistic", "poisson", "gamma", "tweedie", "quantile", "huber", "ridge", "lasso",
    "elasticnet", "svm",
]  # fmt: skip
DataFile = Annotated[
    Path,
    Argument(
        metavar="DATA", help="A CSV, TSV, JSON Lines, gzip, Parquet or xlsx file, or a partitioned directory."
    ),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A model saved by 'gradfit fit --save'.")]
AsJson = Annotated[bool, Option("--json", help="Print one JSON object.")]
Stream = Annotated[
    bool | None,
    Option("--stream/--no-stream", help="Read in batches, or all at once. By default, size decides."),
]


def _examples(*commands: str) -> str:
    return "\n\n".join(["Examples:", *(f"gradfit {command}" for command in commands)])


def _tuning(purpose: str, metavar: str = "NUMBER") -> Any:
    return Option(help=purpose, metavar=metavar, rich_help_panel="Tuning the fit")


app = typer.Typer(
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_examples('fit homes.csv "price ~ area + town" --save model.json', "predict model.json new.csv"),
)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context, version: Annotated[bool, Option("--version", help="Print the version.")] = False
) -> None:
    """Learn a prediction formula from a table, test it, and use it."""
    if version:
        print(f"gradfit {__version__}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command(
    epilog=_examples(
        'fit homes.csv "price ~ area + town" --save model.json --report report.html',
        'fit homes.xlsx "log(price) ~ poly(area, 2) + `year built`" --sheet 2',
        'fit loans.csv "repaid ~ . - id" --alpha cv --json',
    )
)
@with_reading_flags
def fit(
    *,
    data: DataFile,
    formula: Annotated[str, Argument(metavar="FORMULA", help='What to predict from what: "y ~ a + b".')],
    model: Annotated[
        ModelName,
        Option(
            metavar="NAME",
            help="linear, logistic, poisson, gamma, tweedie, quantile, huber, ridge, lasso, elasticnet or "
            "svm. auto is logistic for a text or two-valued target, and otherwise linear.",
        ),
    ] = "auto",
    test_size: Annotated[
        float, Option(metavar="SHARE", help="The share of rows to test on; 0 for none.")
    ] = 0.25,
    seed: Annotated[
        int, Option(metavar="N", min=0, help="Picks the test rows and any other random choice.")
    ] = 0,
    weights: Annotated[str | None, Option(metavar="COLUMN", help="A column of row weights.")] = None,
    offset: Annotated[
        str | None, Option(metavar="COLUMN", help="A column to add, with coefficient 1.")
    ] = None,
    save: Annotated[Path | None, Option(metavar="FILE", help="Write the model as JSON.")] = None,
    page: Annotated[
        Path | None, Option("--report", metavar="FILE", help="Write an HTML page with plots.")
    ] = None,
    as_json: AsJson = False,
    stream: Stream = None,
    alpha: Annotated[
        str | None, _tuning("The penalty, or cv to choose it by cross-validation.", "A|cv")
    ] = None,
    l1_ratio: Annotated[float | None, _tuning("The penalty's mix: 0 is ridge and 1 is lasso.")] = None,
    solver: Annotated[str, _tuning("direct, gd, sgd, adam, cg, lbfgs, newton or cd.", "NAME")] = "auto",
    learning_rate: Annotated[float | None, _tuning("A fixed step for gd, sgd and adam.")] = None,
    max_iter: Annotated[int | None, _tuning("The most iterations.", "N")] = None,
    tol: Annotated[float | None, _tuning("The tolerance at which to stop.")] = None,
    quantile: Annotated[float | None, _tuning("For --model quantile; 0.5 is the median.")] = None,
    power: Annotated[float | None, _tuning("For --model tweedie; 1.5 unless given.")] = None,
    reading: Any,
) -> None:
    """Fit a model, test it on held-out rows, and refit it on all rows."""
    if not 0 <= test_size < 1:
        raise ValueError(f"--test-size is a share from 0 to below 1, such as 0.25, not {test_size:g}.")
    check_outputs({"--save": save, "--report": page}, inputs=[data])
    tuning = {"solver": solver, "l1_ratio": l1_ratio, "learning_rate": learning_rate, "max_iter": max_iter}
    tuning |= {"tol": tol, "quantile": quantile, "power": power}
    recipe = Recipe(formula, model, alpha, seed, weights, offset, tuning)
    outcome = fitting.fit_file(data, reading, recipe, test_size, stream)
    if save is not None:
        outcome.model.save(save)
        note(f"Saved the model to {save}.")
    if page is not None:
        report.write(outcome, page)
        note(f"Wrote the report to {page}.")
    print(results.fit_json(outcome) if as_json else results.fit_text(outcome))


@app.command(epilog=_examples("predict model.json new.csv -o predicted.csv --interval 0.95"))
@with_reading_flags
def predict(
    *,
    model: ModelFile,
    data: DataFile,
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="A .csv, .tsv, .gz or .parquet file.")
    ] = None,
    interval: Annotated[
        float | None, Option(metavar="LEVEL", help="Add 'lower' and 'upper' at a level such as 0.95.")
    ] = None,
    probabilities: Annotated[bool, Option("--probabilities", help="Add each class's probability.")] = False,
    reading: Any,
) -> None:
    """Write the file's columns, unchanged, and then a prediction for each row."""
    if interval is not None and not 0 < interval < 1:
        raise ValueError(f"--interval is a level between 0 and 1, such as 0.95, not {interval:g}.")
    check_outputs({"--output": output}, inputs=[model, data])
    predicting.predict_file(load(model), data, reading, output, interval, probabilities)


@app.command(epilog=_examples("evaluate model.json next_year.csv --json"))
@with_reading_flags
def evaluate(
    *, model: ModelFile, data: DataFile, as_json: AsJson = False, stream: Stream = None, reading: Any
) -> None:
    """Score a saved model on a file that has the true values."""
    scores = saved.evaluate_file(load(model), data, reading, stream)
    print(results.scores_json(scores) if as_json else scores)


@app.command(epilog=_examples("summary model.json"))
def summary(model: ModelFile, as_json: AsJson = False) -> None:
    """Print a saved model's coefficients and statistics."""
    fitted = load(model)
    print(results.model_json(fitted) if as_json else results.model_text(fitted))


def _cause(error: Exception) -> str:
    if isinstance(error, typer.TyperException):
        return f"{error.format_message()} See --help."
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    if isinstance(error, MemoryError):
        return f"There is not enough memory. Try --stream, or fewer terms. {error}"
    return in_command_terms(str(error))


def run(arguments: Sequence[str]) -> int:
    """Runs one command, and returns its exit status."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings(action="default", category=UserWarning):
            warnings.showwarning = lambda message, *_, **__: note(
                f"Warning: {in_command_terms(str(message))}"
            )
            status = app(list(arguments), prog_name="gradfit", standalone_mode=False)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has had enough. Python flushes once more at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except KeyboardInterrupt, typer.Abort:
        return 130
    except (typer.TyperException, ValueError, TypeError, OSError, MemoryError) as error:
        note(f"Error: {_cause(error)}")
        return 2 if isinstance(error, typer.TyperException) else 1
    return int(status or 0)
