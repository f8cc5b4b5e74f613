"""A summary, and how it reads in a terminal, a notebook and a data frame."""

import html
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
lazy import narwhals.stable.v2 as nw
lazy from scipy import special

from .._engine import Array, Floats
from ..text import aligned, printable
from .statistics import critical_value

MOST_TERMS_SHOWN = 300
STATISTIC_NAMES = {
    "n_obs": "observations",
    "df_resid": "residual df",
    "r2": "R²",
    "adj_r2": "adjusted R²",
    "residual_std": "residual std",
    "f_statistic": "F",
    "f_p_value": "p-value of F",
    "scale": "robust scale",
    "deviance": "deviance",
    "null_deviance": "null deviance",
    "deviance_explained": "deviance explained",
    "dispersion": "dispersion",
    "pearson_dispersion": "Pearson dispersion",
    "aic": "AIC",
    "bic": "BIC",
}


def _cell(value: float, digits: int = 6) -> str:
    return f"{value:,}" if isinstance(value, int) else "" if np.isnan(value) else f"{value:.{digits}g}"


@dataclass(eq=False, repr=False)
class Summary:
    """Arrays with an entry for each term, the intercept first. What does not apply is NaN."""

    title: str
    terms: list[str]
    estimate: Floats
    std_error: Floats
    _find_stats: Callable[[], dict[str, float]]
    notes: list[str] = field(default_factory=list)
    reason: str | None = None
    """Why there are no p-values, if there are none."""
    level: float = 0.95
    test: str = "t"
    ratio_name: str | None = None
    _df: float = np.nan  # of the t tests
    _aliased_indices: list[int] = field(default_factory=list)
    _infinite_indices: list[int] = field(default_factory=list)

    @property
    def aliased(self) -> Array:
        """A mask of the terms that the rows do not determine, whose `estimate` is the placeholder 0."""
        mask = np.zeros(len(self.terms), dtype=bool)
        mask[self._aliased_indices] = True
        return mask

    @property
    def infinite(self) -> Array:
        """A mask of the terms that separation leaves without a finite estimate. Theirs is merely large."""
        return np.isin(np.arange(len(self.terms)), self._infinite_indices)

    @cached_property
    def stats(self) -> dict[str, float]:
        return self._find_stats()

    @cached_property
    def statistic(self) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.estimate / self.std_error

    @cached_property
    def p_value(self) -> Floats:
        if self.reason is not None:
            return self.statistic.copy()
        below = -abs(self.statistic)
        return np.asarray(2 * (special.ndtr(below) if self.test == "z" else special.stdtr(self._df, below)))

    @cached_property
    def conf_int(self) -> Floats:
        margin = self.std_error
        if self.reason is None:
            margin = margin * critical_value(self.level, None if self.test == "z" else self._df)
        return np.column_stack([self.estimate - margin, self.estimate + margin])

    @property
    def ratio(self) -> Floats | None:
        """exp(estimate): odds ratios for the logit link, and rate ratios for the log link."""
        with np.errstate(over="ignore"):
            ratio = np.where(self.aliased | self.infinite, np.nan, np.exp(self.estimate))
        return None if self.ratio_name is None else ratio

    def to_dict(self) -> dict[str, Any]:
        columns = {
            "term": self.terms,
            "estimate": self.estimate,
            "std_error": self.std_error,
            "statistic": self.statistic,
        }
        columns |= {
            "p_value": self.p_value,
            "conf_low": self.conf_int[:, 0],
            "conf_high": self.conf_int[:, 1],
        }
        return (
            columns if self.ratio_name is None else columns | {self.ratio_name.replace(" ", "_"): self.ratio}
        )

    def to_frame(self, backend: Any = "pandas") -> Any:
        """A data frame of "pandas", "polars" or "pyarrow"."""
        return nw.from_dict(self.to_dict(), backend=backend).to_native()

    def cells(self, most: int | None = MOST_TERMS_SHOWN) -> list[list[str]]:
        """The table of terms as text, under a row of headings."""
        columns: dict[str, list[str]] = {"term": [printable(term) for term in self.terms[:most]]}
        columns["estimate"] = [
            "aliased" if is_aliased else "infinite" if is_infinite else _cell(value)
            for value, is_aliased, is_infinite in zip(
                self.estimate[:most], self.aliased, self.infinite, strict=False
            )
        ]
        if self.reason is None:
            tail = 50 * (1 - self.level)
            columns["std error"] = [_cell(value, 4) for value in self.std_error[:most]]
            columns[self.test] = [_cell(value, 4) for value in self.statistic[:most]]
            columns["p-value"] = [
                "<1e-16" if value < 1e-16 else _cell(value, 3) for value in self.p_value[:most]
            ]
            for heading, ends in zip((tail, 100 - tail), self.conf_int[:most].T, strict=True):
                columns[f"{heading:.4g}%"] = [_cell(value, 4) for value in ends]
        if self.ratio_name is not None and self.ratio is not None:
            columns[self.ratio_name] = [_cell(value, 4) for value in self.ratio[:most]]
        return [list(columns), *map(list, zip(*columns.values(), strict=True))]

    def _footer(self) -> list[str]:
        hidden = ("deviance", "null_deviance", "dispersion") if "r2" in self.stats else ()
        shown = [
            f"{name} {'<1e-16' if key == 'f_p_value' and self.stats[key] < 1e-16 else _cell(self.stats[key])}"
            for key, name in STATISTIC_NAMES.items()
            if not np.isnan(self.stats.get(key, np.nan)) and key not in hidden
        ]
        lines = ["   ".join(shown[first : first + 4]) for first in range(0, len(shown), 4)]
        if len(self.terms) > MOST_TERMS_SHOWN:
            lines.insert(
                0, f"... and {len(self.terms) - MOST_TERMS_SHOWN:,} more terms; to_frame() has them all."
            )
        return [*lines, *map(printable, self.notes)]

    def __repr__(self) -> str:
        return "\n\n".join([printable(self.title), aligned(self.cells()), "\n".join(self._footer())])

    def _repr_html_(self) -> str:
        def row(cells: list[str], tag: str) -> str:
            sides = ["left", *["right"] * (len(cells) - 1)]
            inner = (
                f'<{tag} style="text-align:{side}">{html.escape(cell)}</{tag}>'
                for cell, side in zip(cells, sides, strict=True)
            )
            return f"<tr>{''.join(inner)}</tr>"

        heading, *body = self.cells()
        footer = "<br>".join(html.escape(line).replace("   ", " &emsp; ") for line in self._footer())
        table = (
            f"<thead>{row(heading, 'th')}</thead><tbody>{''.join(row(cells, 'td') for cells in body)}</tbody>"
        )
        title = html.escape(printable(self.title))
        return f"<div><p><strong>{title}</strong></p><table>{table}</table><p>{footer}</p></div>"


class Summaries(list[Summary]):
    """A summary for each target."""

    def __repr__(self) -> str:
        return "\n\n".join(map(repr, self))

    def _repr_html_(self) -> str:
        return "".join(each._repr_html_() for each in self)
