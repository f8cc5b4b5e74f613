"""Runs clang-tidy on the core, given a build folder."""

import json
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

CONFIGURATION = Path(__file__).resolve().parent.parent / ".clang-tidy"


def passes(entry: dict[str, str]) -> bool:
    # Clang does not know all of GCC's flags.
    words = shlex.split(entry["command"])
    flags = [word for word in words if word.startswith(("-D", "-I", "-std", "-mavx", "-mfma"))]
    flags += [f"-isystem{folder}" for word, folder in pairwise(words) if word == "-isystem"]
    command = ["clang-tidy", "--quiet", f"--config-file={CONFIGURATION}", entry["file"], "--", *flags]
    return subprocess.run(command).returncode == 0


# Of a file that is compiled for each instruction set, the last entry stands for the others.
entries = {each["file"]: each for each in json.loads(Path(sys.argv[1], "compile_commands.json").read_text())}
with ThreadPoolExecutor(2) as pool:
    sys.exit(not all(list(pool.map(passes, entries.values()))))
