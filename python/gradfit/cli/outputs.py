"""Checks on where output goes, made before any work starts."""

import os
from collections.abc import Container, Mapping, Sequence
from pathlib import Path


def _same_file(a: Path, b: Path) -> bool:
    return a.samefile(b) if a.exists() and b.exists() else os.path.realpath(a) == os.path.realpath(b)


def check_outputs(outputs: Mapping[str, Path | None], inputs: Sequence[Path]) -> None:
    """`outputs` are by flag. Links count as the files that they lead to."""
    taken = {path: f"the input {path}" for path in inputs}
    for flag, path in outputs.items():
        if path is None:
            continue
        for other, role in taken.items():
            if _same_file(path, other):
                raise ValueError(f"{flag} {path} would overwrite {role}. Choose another name.")
        for directory in filter(Path.is_dir, inputs):
            if Path(os.path.realpath(path)).is_relative_to(os.path.realpath(directory)):
                raise ValueError(f"{flag} {path} is inside the input {directory}. Choose another directory.")
        if path.is_dir():
            raise ValueError(f"{flag} {path} is a folder. Give a file's name.")
        if not path.exists():
            folder = Path(os.path.realpath(path)).parent
            if not folder.is_dir():
                raise ValueError(f"{flag} {path}: the folder {folder} does not exist.")
            if not os.access(folder, os.W_OK):
                raise ValueError(f"{flag} {path}: you may not write in the folder {folder}.")
        taken[path] = f"the output of {flag}"


def unused_name(name: str, taken: Container[str]) -> str:
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate
