"""Brings the document of an older model file up to the current format version."""

from typing import Any


def _migrate_version_1(document: dict[str, Any]) -> None:
    """Each new key gets the value that keeps the model's predictions and reports as they were."""
    if document["classes"] is not None:
        document["classes"]["describes_first"] = False
    for solution in document["fit"]["solutions"]:
        solution |= {"separating_direction": None, "separated_rows": 0.0, "separated_weight": 0.0}
    if document["input"]["kind"] == "table":
        document["input"]["combinations"] = []
        for column in document["input"]["columns"]:
            column["is_boolean"] = False


# The function at index i converts version i + 1 to the next, in place.
MIGRATIONS = (_migrate_version_1,)


def migrate(document: dict[str, Any]) -> dict[str, Any]:
    for migration in MIGRATIONS[document["format_version"] - 1 :]:
        migration(document)
    return document
