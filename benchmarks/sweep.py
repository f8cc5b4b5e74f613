"""Times every feature through every interface, worst ratio first, then memory, growth and the command line.

Rows are named like "sweep: ridge, pandas, 10,000 x 40", "real: lasso, pandas, 397 x 6, salaries",
"scaling: ridge, float32, 1,000,000 x 40" and "command line: 10,000 x 40".
"""

import random
import sys
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import get_args

import numpy as np

from benchmarks import command, command_line, real_data
from benchmarks.cases import Case, Task
from benchmarks.datasets import Dataset, Interface, Response
from benchmarks.scaling import memory_and_growth

FEATURES: dict[Task, tuple[Response, float]] = {
    "least squares": ("normal", 0),
    "ridge": ("normal", 1),
    "lasso": ("normal", 0.05),
    "logistic": ("binary", 1),
    "l1 logistic": ("binary", 5),
    "softmax": ("classes", 1),
    "poisson": ("counts", 0),
    "gamma": ("amounts", 0),
    "tweedie": ("amounts", 0),
    "quantile": ("heavy-tailed", 0),
    "huber": ("heavy-tailed", 0),
    "svc": ("binary", 1),
    "predict": ("normal", 0),
    "summary": ("normal", 0),
}
INTERFACES: tuple[Interface, ...] = get_args(Interface.__value__)
SHAPES = list(product((100, 10_000, 1_000_000), (1, 8, 40, 250, 2000)))
TALL = (1_000_000, 40)
MOST_BYTES = 2e9
MOST_QUICK_FLOPS = 2e9
MOST_CELLS, MOST_QUICK_CELLS = 1e8, 3e6  # in a text file
PASSES_OF_SLOW_PEERS = {"quantile": 100, "huber": 30, "softmax": 10, "svc": 3}
TARGET = 2
AMOUNTS: tuple[Task, ...] = ("least squares", "ridge", "lasso", "quantile", "huber", "summary")
TWO_CLASSES: tuple[Task, ...] = ("logistic", "l1 logistic", "svc")
REAL_TASKS: dict[str, tuple[Task, ...]] = {
    "athletes' heights": AMOUNTS,
    "athletes' ages": ("poisson", "quantile"),
    "salaries": (*AMOUNTS, "gamma"),
    "corn yields": AMOUNTS,
    "food energy": (*AMOUNTS, "tweedie"),
    "food groups": ("softmax",),
    "loans": TWO_CLASSES,
    "digits": ("softmax", "ridge", "lasso"),
    "odd digits": TWO_CLASSES,
}


def make_case(group: str, task: Task, interface: Interface, shape: tuple[int, int]) -> Case:
    response, alpha = FEATURES[task]
    entries_per_row = max(2, shape[1] // 40) if interface == "sparse" else None
    dataset = Dataset(*shape, response, entries_per_row=entries_per_row)
    # Peers are libraries that take the same input; bare NumPy is shown beside them.
    return Case(group, f"{task}, {interface}", task, dataset, TARGET, interface, alpha, numpy_is_peer=False)


def real_cases() -> Iterator[Case]:
    for table, tasks in REAL_TASKS.items() if real_data.FOLDER.is_dir() else ():
        X, _ = real_data.read_table(table)
        for task in tasks:
            case = make_case("real", task, "pandas", X.shape).with_dataset(table=table)
            yield case
            if 3 * (entries := np.count_nonzero(X)) < X.size:
                case = make_case("real", task, "sparse", X.shape)
                yield case.with_dataset(table=table, entries_per_row=int(entries) // len(X))


def is_well_posed(case: Case) -> bool:
    rows, columns = case.dataset.rows, case.dataset.columns
    is_determined = case.alpha > 0 or case.task == "predict" or rows >= 5 * columns
    is_really_sparse = case.interface != "sparse" or columns >= 40
    # A rare column's rows can all have a count of zero, and then the optimum is at infinity.
    is_finite = (case.task, case.interface) != ("poisson", "sparse") or rows > 100
    return 8 * rows * columns <= MOST_BYTES and is_determined and is_really_sparse and is_finite


def is_quick(case: Case) -> bool:
    dataset = case.dataset
    flops = dataset.rows * dataset.columns * max(dataset.columns, 50)
    return flops * PASSES_OF_SLOW_PEERS.get(case.task, 1) <= MOST_QUICK_FLOPS


def race_cases(full: bool, filters: list[str], seed: int) -> list[Case]:
    """Unless `full`, one quick shape for each feature and interface; another seed draws other shapes."""
    cases, rng = [], random.Random(seed)
    for task, interface in product(FEATURES, INTERFACES):
        shapes = [make_case("sweep", task, interface, shape) for shape in SHAPES]
        shapes = [case for case in shapes if is_well_posed(case) and command.is_selected(str(case), filters)]
        quick = list(filter(is_quick, shapes))
        cases += shapes if full else rng.sample(quick, min(1, len(quick)))
    # Neighbours that share a data set generate it once.
    return sorted(cases, key=lambda case: repr(case.dataset))


def scaling_cases(full: bool) -> list[Case]:
    dense: tuple[Interface, ...] = ("row order", "column order", "float32")
    fits = [task for task in FEATURES if task != "predict"]
    pairs = product(fits, dense) if full else ((task, dense[index % 3]) for index, task in enumerate(fits))
    return [make_case("scaling", task, interface, TALL) for task, interface in pairs]


def main() -> int:
    parser = command.race_parser(__doc__, budget=0.1, timeout=3)
    parser.add_argument(
        "--full", action="store_true", help="every shape: hours; give peers a longer --timeout"
    )
    options = parser.parse_args()
    extras = {
        str(case): partial(memory_and_growth, case.with_dataset(seed=options.seed), options.budget)
        for case in scaling_cases(options.full)
    }
    extras |= {
        f"command line: {rows:,} x {columns:,}": partial(
            command_line.compare_shape, rows, columns, options.seed
        )
        for rows, columns in SHAPES
        if 5 * columns <= rows and rows * columns <= (MOST_CELLS if options.full else MOST_QUICK_CELLS)
    }
    cases = [*race_cases(options.full, options.filters, options.seed), *real_cases()]
    return command.run(options, cases, extras, worst_first=True)


if __name__ == "__main__":
    sys.exit(main())
