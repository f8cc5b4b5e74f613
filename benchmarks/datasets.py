"""Seeded synthetic data or a real table, and the containers that it is handed over in."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse, special

from benchmarks.real_data import read_table

type Array = NDArray[Any]
type Response = Literal["normal", "heavy-tailed", "binary", "classes", "counts", "amounts"]
type Interface = Literal["row order", "column order", "float32", "pandas", "Polars", "sparse", "formula"]

CLASSES = 10


@dataclass(frozen=True)
class Sample:
    X: Any
    y: Array
    codes: tuple[Array, ...] = ()


@dataclass(frozen=True)
class Dataset:
    rows: int
    columns: int
    response: Response = "normal"
    scaled: bool = False
    true_columns: int | None = None
    entries_per_row: int | None = None
    category_levels: tuple[int, ...] = ()
    seed: int = 0
    table: str = ""  # of real data, which then stands in for drawn rows

    def __str__(self) -> str:
        return (
            f"{self.rows:,} x {self.columns:,}"
            + (f" + {len(self.category_levels)} categories" if self.category_levels else "")
            + (f", {self.entries_per_row} a row" if self.entries_per_row else "")
            + (", scaled" if self.scaled else "")
            + (f", {self.table}" if self.table else "")
        )

    @property
    def outputs(self) -> int:
        return CLASSES if self.response == "classes" else 1

    def generate(self, part: int = 0) -> Sample:
        """Parts are independent draws of rows from one population.

        X is drawn as float32, so that both precisions hold the same numbers and share one optimum.
        """
        if self.table:
            X, y = read_table(self.table)
            return Sample(sparse.csr_array(X) if self.entries_per_row else X, y)
        population, rng = np.random.default_rng(self.seed), np.random.default_rng([self.seed, part + 1])
        coef = population.standard_normal((self.columns, self.outputs), dtype=np.float32)
        coef[population.permutation(self.columns)[self.true_columns or self.columns :]] = 0
        X = self._sparse_columns(rng) if self.entries_per_row else self._correlated_columns(rng)
        eta = (X @ coef).astype(np.float64)
        codes = tuple(rng.integers(levels, size=self.rows, dtype=np.int16) for levels in self.category_levels)
        for levels, code in zip(self.category_levels, codes, strict=True):
            eta += population.standard_normal((levels, 1))[code]
        eta = (eta - eta.mean(axis=0)) / (eta.std() or 1)
        if not (self.scaled or self.entries_per_row):
            X *= (10 ** population.uniform(-1, 2, self.columns)).astype(np.float32)
            X += population.uniform(0, 50, self.columns).astype(np.float32)
        return Sample(X, self._draw_response(eta, rng), codes)

    def _correlated_columns(self, rng: np.random.Generator) -> Array:
        X = rng.standard_normal((self.rows, self.columns), dtype=np.float32)
        X += 0.7 * rng.standard_normal((self.rows, 1), dtype=np.float32)
        return X

    def _sparse_columns(self, rng: np.random.Generator) -> sparse.csr_array:
        assert self.entries_per_row
        count = self.rows * self.entries_per_row
        rows = np.repeat(np.arange(self.rows, dtype=np.int32), self.entries_per_row)
        # Like words in text: a few columns are common and most are rare.
        columns = (self.columns * rng.random(count) ** 3).astype(np.int32)
        values = 0.5 * rng.standard_normal(count, dtype=np.float32)
        return sparse.csr_array((values, (rows, columns)), shape=(self.rows, self.columns))

    def _draw_response(self, eta: Array, rng: np.random.Generator) -> Array:
        match self.response:
            case "normal":
                return eta[:, 0] + rng.standard_normal(self.rows)
            case "heavy-tailed":
                return eta[:, 0] + rng.standard_t(3, self.rows)
            case "binary":
                return (rng.random(self.rows) < special.expit(eta[:, 0])).astype(np.float64)
            case "counts":
                return rng.poisson(np.exp(eta[:, 0].clip(max=6))).astype(np.float64)
            case "amounts":
                return rng.gamma(2, np.exp(eta[:, 0].clip(-6, 6) / 2))
            case "classes":
                return np.argmax(eta + rng.gumbel(size=eta.shape), axis=1)


def named_columns(X: Array) -> dict[str, Array]:
    return {f"x{index}": column for index, column in enumerate(np.asfortranarray(X, dtype=np.float64).T)}


def present(sample: Sample, interface: Interface) -> Any:
    """The sample's X as a user of this interface would hold it."""
    match interface:
        case "row order" | "sparse":
            return sample.X.astype(np.float64)
        case "column order":
            return np.asfortranarray(sample.X, dtype=np.float64)
        case "float32":
            return sample.X.copy()
        case "Polars":
            import polars

            return polars.DataFrame(named_columns(sample.X))
        case "pandas" | "formula":
            import pandas

            categories = {f"c{index}": pandas.Categorical(code) for index, code in enumerate(sample.codes)}
            return pandas.DataFrame(named_columns(sample.X) | categories)
