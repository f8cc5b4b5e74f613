"""Model files: strict JSON that holds no rows and runs no code. docs/model-files.md gives the format."""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

from .. import _core
from ..atomic import replacing
from ..estimators.base import Model
from .migration import migrate
from .reading import model_from
from .writing import document_of

FORMAT = "gradfit-model"
VERSION = 2
MOST_BYTES = 2**30


def checksum(document: dict[str, Any]) -> str:
    """Of the content, so that re-indenting a file or changing its line endings does no harm."""
    content = {key: value for key, value in document.items() if key != "checksum"}
    return hashlib.sha256(json.dumps(content, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def save(model: Model, path: str | os.PathLike[str]) -> None:
    document = {
        "format": FORMAT,
        "format_version": VERSION,
        "written_by": _core.__version__,
        **document_of(model),
    }
    document["checksum"] = checksum(document)
    entries = (f" {json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in document.items())
    with replacing(path) as temporary:
        temporary.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="ascii")


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")


def load(path: str | os.PathLike[str]) -> Any:
    """The model that `save` wrote. It predicts the same bits."""
    name = os.fspath(path)
    if os.path.getsize(path) > MOST_BYTES:
        raise ValueError(f"{name} is over 1 GB, which is past the limit for a model file.")
    try:
        document = json.loads(Path(path).read_bytes(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is not a gradfit model file, or has been cut off: it is not valid JSON ({error})."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(
            f"{name} is not a gradfit model file. Such a file comes from model.save or gradfit fit --save."
        )
    version = document.get("format_version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, newer than the {VERSION} that this gradfit reads. "
            "Upgrade gradfit."
        )
    try:
        if type(version) is not int or version < 1 or document.get("checksum") != checksum(document):
            raise ValueError("its checksum does not match")
        return model_from(migrate(document))
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(
            f"{name} has been edited or damaged: {cause}. Restore it, or save the model again."
        ) from None
