"""The `gradfit` command."""

import gc
import sys
from importlib.util import find_spec

lazy from .cli.app import run

CLI_MODULES = ("typer", "rich", "polars", "fastexcel", "chardet", "matplotlib")


def main() -> None:
    if absent := [name for name in CLI_MODULES if find_spec(name) is None]:
        sys.exit(f'The gradfit command needs {", ".join(absent)}: pip install "gradfit[cli]"')
    # Collecting the libraries' many objects, on import and at exit, takes a tenth of a short run.
    gc.set_threshold(100_000)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)


if __name__ == "__main__":
    main()
