"""Which categorical factors drop their first level."""

from collections import defaultdict
from collections.abc import Callable, Iterable

from .expression import Expression, Term


def contrast_coding(
    terms: Iterable[Term], is_categorical: Callable[[Expression], bool], intercept: bool
) -> list[tuple[bool, ...]]:
    """For each factor of each term, whether it is categorical and drops its first level.

    It does when the term without it is already spanned: by an earlier term with the same numeric factors
    and at least the remaining categorical ones. R does not compare the numeric factors, and so loses
    columns from `x:a + a:b`.
    """
    spanned_numeric: set[frozenset[Expression]] = {frozenset()} if intercept else set()
    terms_holding: defaultdict[tuple[frozenset[Expression], Expression], set[int]] = defaultdict(set)

    def is_spanned(numeric: frozenset[Expression], categorical: set[Expression]) -> bool:
        if not categorical:
            return numeric in spanned_numeric
        rarest, *others = sorted((terms_holding[numeric, factor] for factor in categorical), key=len)
        return any(all(index in holders for holders in others) for index in rarest)

    coding = []
    for index, term in enumerate(terms):
        categorical = set(filter(is_categorical, term))
        numeric = frozenset(term) - categorical
        coding.append(
            tuple(factor in categorical and is_spanned(numeric, categorical - {factor}) for factor in term)
        )
        spanned_numeric.add(numeric)
        for factor in categorical:
            terms_holding[numeric, factor].add(index)
    return coding
