"""The options and the main loop that the benchmark commands share."""

import json
import os
import shutil
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from itertools import groupby
from pathlib import Path

from benchmarks import report
from benchmarks.cases import Case
from benchmarks.hardware import measure_hardware
from benchmarks.libraries import Libraries
from benchmarks.race import Outcome, Race, Rules
from benchmarks.worker import Worker, WorkerError

type Extra = Callable[[], list[dict[str, str]]]

LIBRARIES = ["gradfit", "numpy", "sklearn", "sklearnex", "glum", "skglm", "statsmodels"]


def executable(name: str) -> str:
    if (path := shutil.which(name)) is None:
        raise ArgumentTypeError(f"{name} is not a program")
    return os.path.abspath(path)


def base_parser(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    filters = 'run the rows whose name has any of these; "a+b" asks for both a and b'
    parser.add_argument("filters", nargs="*", help=filters)
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    parser.add_argument("--seed", type=int, default=0)
    return parser


def race_parser(description: str | None, budget: float, timeout: float) -> ArgumentParser:
    parser = base_parser(description)
    parser.add_argument("--peer-python", type=executable, help="a Python with the peers that this one lacks")
    parser.add_argument("--only", action="append", default=[], choices=LIBRARIES, help="may be repeated")
    parser.add_argument("--budget", type=float, default=budget, help="seconds of repeats for each median")
    parser.add_argument("--timeout", type=float, default=timeout, help="seconds allowed for a peer's fit")
    return parser


def is_selected(name: str, filters: list[str]) -> bool:
    matches = (all(word in name.lower() for word in words.lower().split("+")) for words in filters)
    return not filters or any(matches)


def race_all(cases: Sequence[Case], options: Namespace) -> list[Outcome]:
    outcomes, rules = [], Rules(options.only, options.budget, options.timeout)
    with Libraries(options.peer_python) as libraries:
        for number, case in enumerate(cases, 1):
            outcomes.append(Race(case.with_dataset(seed=options.seed), libraries, rules).run())
            times = (f"{result.contestant} {report.describe(result)}" for result in outcomes[-1].results)
            print(f"[{number}/{len(cases)}] {case}: {'; '.join(times)}", file=sys.stderr)
    return outcomes


def run(
    options: Namespace, cases: Sequence[Case], extras: Mapping[str, Extra], worst_first: bool = False
) -> int:
    """Prints the selected races and extra tables. The exit status says whether gradfit was always right."""
    cases = [case for case in cases if is_selected(str(case), options.filters)]
    extras = {name: extra for name, extra in extras.items() if is_selected(name, options.filters)}
    if not cases and not extras:
        sys.exit(f"No benchmark matches {' or '.join(options.filters)}.")
    records, failed = {}, False
    if cases:
        with Worker() as worker:
            hardware = worker.call(measure_hardware)
        outcomes = race_all(cases, options)
        if worst_first:
            outcomes.sort(key=lambda outcome: 0 if outcome.gradfit_failed else outcome.ratio or float("inf"))
        print(f"{hardware}. Seed {options.seed}.\n")
        report.print_table([report.table_row(outcome, hardware) for outcome in outcomes])
        records = {
            "hardware": asdict(hardware),
            "races": [report.record(each, hardware) for each in outcomes],
        }
        failed = any(outcome.gradfit_failed for outcome in outcomes)
    for name, extra in extras.items():
        try:
            records.setdefault("other", []).extend(extra())
        except WorkerError as error:
            print(f"{name} failed: {error}", file=sys.stderr)
            failed = True
    for _, rows in groupby(records.get("other", []), key=list):
        report.print_table(list(rows))
    if options.json:
        options.json.write_text(json.dumps(records, indent=2))
    return int(failed)
