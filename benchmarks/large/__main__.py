"""Times gradfit on large data: csv, parquet and dask. Needs 3 GB of temporary disk space."""

import sys
from functools import partial

from benchmarks import command
from benchmarks.large import csv_file, parquet_file
from benchmarks.worker import Worker


def on_cluster(scale: float, seed: int) -> list[dict[str, str]]:
    from benchmarks.large import cluster

    # The cluster's processes inherit the worker's fair environment.
    with Worker() as worker:
        return worker.call(cluster.compare, scale, seed)


def main() -> int:
    parser = command.base_parser(__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies every size, for a quick look")
    options = parser.parse_args()
    comparisons = {"csv": csv_file.compare, "parquet": parquet_file.compare, "dask": on_cluster}
    extras = {name: partial(compare, options.scale, options.seed) for name, compare in comparisons.items()}
    return command.run(options, [], extras)


if __name__ == "__main__":
    sys.exit(main())
