"""The sizes past which a formula is refused. docs/formulas.md lists them."""

MAX_LENGTH = 2_000_000
MAX_DEPTH = 100
MAX_DEGREE = 25
MAX_DF = 500
MAX_FACTORS = 20
MAX_TERMS = 100_000
# Each is a dense column, and a direct solve holds their square: 50 MB at this limit.
MAX_BASIS_PRODUCT_COLUMNS = 2_500
# Repeats and removals cost time without adding terms, as in ". - . + . - .".
MAX_EXPANSION_STEPS = 1_000_000
