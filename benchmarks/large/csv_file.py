"""From a large CSV file to a model, by the command line and by pandas with scikit-learn."""

from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.command_line import compare_commands
from benchmarks.large.parts import COLUMNS, endless_parts
from benchmarks.report import megabytes

BYTES, TARGET = 1e9, 2.5


def write(path: Path, size: float, seed: int) -> None:
    with path.open("wb") as file:
        for part in endless_parts(seed):
            part.write_csv(file, include_header=path.stat().st_size == 0, float_precision=4)
            if path.stat().st_size >= size:
                return


def compare(scale: float, seed: int) -> list[dict[str, str]]:
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        write(path, scale * BYTES, seed)
        return [compare_commands(path, f"{megabytes(path.stat().st_size)}, {COLUMNS + 1} columns", TARGET)]
