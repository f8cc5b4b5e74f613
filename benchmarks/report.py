"""Results as Markdown tables and JSON records."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from benchmarks.contestants import GRADFIT, NUMPY
from benchmarks.hardware import Hardware
from benchmarks.race import Outcome, Result


def duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 0.9995 else ("ms", 1e3) if seconds >= 0.9995e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def verdict(text: str, met: bool) -> str:
    return text if met else f"{text} (missed)"


def print_table(rows: Sequence[dict[str, str]]) -> None:
    if rows:
        lines = [list(rows[0]), ["---"] * len(rows[0]), *(row.values() for row in rows)]
        print(*(f"| {' | '.join(cells)} |" for cells in lines), "", sep="\n", flush=True)


def describe(result: Result | None) -> str:
    if result is None:
        return ""
    return ", ".join(filter(None, [duration(result.seconds) if result.seconds else "", result.fault]))


def notes(outcome: Outcome) -> str:
    """Peers that were only cut off for being slower than another are left to the JSON file."""
    faults = [
        f"{result.contestant}: {result.fault}"
        for result in outcome.results
        if result.fault and result.contestant not in (GRADFIT, NUMPY)
        if not (outcome.fastest_peer and result.fault.startswith("cut off"))
    ]
    unchecked = "" if outcome.has_reference else "no peer gave a reference answer"
    return "; ".join(filter(None, [outcome.case.note, unchecked, *faults]))


def table_row(outcome: Outcome, hardware: Hardware) -> dict[str, str]:
    case, peer, ratio = outcome.case, outcome.fastest_peer, outcome.ratio
    return {
        "work": case.work,
        "shape": str(case.dataset),
        "gradfit": describe(outcome.result_of(GRADFIT)),
        "limit": duration(hardware.limit(case)),
        "pure NumPy": describe(outcome.result_of(NUMPY)),
        "fastest peer": str(peer.contestant) if peer else "",
        "its time": describe(peer),
        "ratio": f"{ratio:.1f}x" if ratio else "",
        "target": verdict(f"{case.target:g}x", ratio is None or ratio >= case.target),
        "note": notes(outcome),
    }


def record(outcome: Outcome, hardware: Hardware) -> dict[str, Any]:
    results = {
        str(result.contestant): {name: getattr(result, name) for name in ("seconds", "tol", "gap", "fault")}
        for result in outcome.results
    }
    return asdict(outcome.case) | {
        "limit": hardware.limit(outcome.case),
        "ratio": outcome.ratio,
        "results": results,
    }
