"""Expressions as text, for the names of terms."""

from .expression import PRECEDENCE, Expression

DEFAULT_SPLINE_DEGREE = ("number", 3.0)


def label(expression: Expression) -> str:
    """The expression in standard spelling, without backticks."""
    match expression:
        case ("column", name):
            return str(name)
        case ("number", value):
            return repr(value).removesuffix(".0")
        case ("neg", operand):
            return "-" + _operand(operand, PRECEDENCE["neg"])
        case ("^", base, exponent):
            return f"{_operand(base, PRECEDENCE['^'] + 1)}^{_operand(exponent, PRECEDENCE['neg'])}"
        case (operator, left, right) if operator in PRECEDENCE:
            precedence = PRECEDENCE[operator]
            return f"{_operand(left, precedence)} {operator} {_operand(right, precedence + 1)}"
        case ("bs", argument, df, degree):
            suffix = "" if degree == DEFAULT_SPLINE_DEGREE else f", degree={label(degree)}"
            return f"bs({label(argument)}, df={label(df)}{suffix})"
    return f"{expression[0]}({', '.join(map(label, expression[1:]))})"


def _operand(expression: Expression, lowest_precedence: int) -> str:
    head = "neg" if expression[0] == "number" and expression[1] < 0 else expression[0]
    needs_parentheses = PRECEDENCE.get(head, lowest_precedence) < lowest_precedence
    return f"({label(expression)})" if needs_parentheses else label(expression)
