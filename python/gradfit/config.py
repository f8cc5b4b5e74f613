"""How this copy of gradfit was built, and what it runs on."""

import platform

import numpy as np

from . import _core


def show_config() -> None:
    """Prints the versions, the instruction set in use and the number of threads."""
    core = _core.configuration()
    lines = {
        "gradfit": _core.__version__,
        "Python": platform.python_version(),
        "NumPy": np.__version__,
        "compiler": core["compiler"],
        "instruction set": core["instruction_set"],
        "this CPU can run": ", ".join(core["supported_instruction_sets"]),
        "OpenMP": "yes" if core["openmp"] else "no",
        "threads": core["threads"],
    }
    print("\n".join(f"{name + ':':<18}{value}" for name, value in lines.items()))
