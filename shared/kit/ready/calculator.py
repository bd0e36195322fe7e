"""A calculator for what people and models write. It runs no code, and no input can hang it.

The text is respelt in Python's syntax, parsed by `ast`, and worked out in decimal arithmetic.
"""

import ast
import decimal
import math
import operator
import re
from collections.abc import Callable
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from typing import Any

from langchain_core.tools import ToolException, tool

MAX_LENGTH = 1000
MAX_NESTING = 50
MAX_DIGITS = 400
MAX_FACTORIAL = 200
MAX_ANGLE = 10**6
SHOWN_DIGITS = 15

# Rounding errors stay in the digits past the trusted ones, so 1/3*3 is 1.
_TRUSTED = decimal.Context(prec=MAX_DIGITS + 20)
_WORKING = decimal.Context(
    prec=MAX_DIGITS + 40,
    Emax=MAX_DIGITS - 1,
    Emin=-1000,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow, decimal.Subnormal],
)

_UNREADABLE = "Write only numbers and + - * / ^ ( ), with no words, units or variables."
_TOO_DEEP = "The expression is nested too deeply. Work it out in parts."
_COMMA = "A comma is ambiguous here. Write numbers as 1250.5, and a space after other commas."


@tool
def calculator(expression: str) -> str:
    """Work out an arithmetic expression."""
    if len(expression) > MAX_LENGTH:
        raise ToolException(f"The expression is over {MAX_LENGTH} characters. Split it into parts.")
    try:
        with decimal.localcontext(_WORKING):
            return _show(_evaluate(ast.parse(_as_python(expression), mode="eval").body))
    except SyntaxError:
        raise ToolException(f"The expression is incomplete or malformed. {_UNREADABLE}") from None
    except (RecursionError, MemoryError):  # Python's parser reports depth as either.
        raise ToolException(_TOO_DEEP) from None
    except ZeroDivisionError:
        raise ToolException("That divides by zero. Say that it has no value.") from None
    except (decimal.Overflow, decimal.Subnormal, OverflowError):
        raise ToolException("A number is too large or too small to work out. Say so.") from None
    except (decimal.InvalidOperation, ValueError):
        raise ToolException("That has no real value. Check the numbers, or say so.") from None


# Reading

_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_GROUPED = r"(?<![\d.])[1-9]\d{0,2}(?:,\d{3})+(?!\d)(?:\.\d*)?"
_TOKEN = re.compile(rf"{_GROUPED}|{_NUMBER}|[a-z]+\d*|\*\*|//|\S")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
_SUFFIXES = {"!": "factorial", "percent": "percent"} | {scale: scale for scale in _SCALES}
# `@` stands for a product that is only implied, as in 2(3) and 25% of 80.
_SIGNS = {"+", "-", "*", "/", "//", "%", "**", "(", ")", ",", "@"}

_RESPELLINGS = [
    (r"^(what is|what's|calculate|compute)\b|[=?.\s]+$|\bmath\.", ""),
    (r"[\u2212\u2013]|\bminus\b", "-"),
    (r"\bplus\b", "+"),
    (r"[\u00d7·⋅]|\b(times|multiplied by)\b", "*"),
    (r"÷|\bdivided by\b", "/"),
    (r"\^|\bto the power of\b", "**"),
    (r"\bsquared\b", "**2"),
    (r"\bcubed\b", "**3"),
    (r"π", " pi "),
    (rf"(?:√|\bsquare root of) ?({_GROUPED}|{_NUMBER})", r" sqrt(\1)"),
    (r"√|\bsquare root of\b", " sqrt"),
    (rf"(sin|cos|tan) ?\((-?{_NUMBER}) ?(?:°|deg|degrees)\)", r"\1(radians(\2))"),
    # An x multiplies only between two values: 2x + 3 is algebra, and 0x10 is hexadecimal.
    (r"(?<![a-z])(?!(?<=\b0)x\d)x(?= ?[\d.(]| [a-z])|(?<= )x(?= -\d)", "*"),
    # A % is a percentage unless a value follows, as in 10 % 3 and 10 % -3.
    (r"(?<=\S)%(?= [\d.(])|%(?= ?of\b)", " percent "),
    (r"(?!(?<= )% ?-\d)%(?! ?[\d.(a-z])", " percent "),
    (r"\bpercent +of\b", "percent @"),
    (r"\bof\b", "*"),
    (r"\bmod(ulo)?\b", "%"),
]


calculator.metadata = {"read_only": True, "stays_inside": True}


def _respell(text: str) -> str:
    if "@" in text or "!!" in text:
        raise ToolException(_UNREADABLE)
    text = " ".join(re.sub("[$€£¥`]", " ", text).lower().split())
    text = re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda power: f"^({power[0].translate(_SUPERSCRIPTS)})", text)
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    return text


def _as_python(text: str) -> str:
    source, previous = "", "("
    opened: list[str] = []  # What stands before each bracket that is still open.
    for token in _TOKEN.findall(_respell(text)):
        if token == "(":
            opened.append(previous)
        elif token == ")" and opened:
            opened.pop()
        if len(opened) > MAX_NESTING:
            raise ToolException(_TOO_DEEP)
        if "," in token and token != "," and opened and opened[-1] in _MANY_ARGUMENTS:
            raise ToolException(_COMMA)
        source += _joint(previous, token) + _python_token(token)
        previous = token
    return source.strip()


def _is_number(token: str) -> bool:
    return re.fullmatch(_NUMBER, token.replace(",", "")) is not None


def _joint(left: str, right: str) -> str:
    ends_value = _is_number(left) or left in {")", *_CONSTANTS, *_SUFFIXES}
    if ends_value and _is_number(right):
        raise ToolException("Two numbers have no operator between them. Add one, such as *.")
    return " @ " if ends_value and right in {"(", *_CONSTANTS, *_FUNCTIONS} else " "


def _python_token(token: str) -> str:
    if _is_number(token):
        return repr(token.replace(",", ""))  # As a string, since a float would lose digits.
    if token in _SUFFIXES:
        return "." + _SUFFIXES[token]  # An attribute binds as tightly as a suffix does.
    if token in _SIGNS or token in _CONSTANTS or token in _FUNCTIONS:
        return token
    raise ToolException(f"{token[:20]!r} is not understood. {_UNREADABLE}")


# Arithmetic


def _evaluate(node: ast.expr) -> Decimal:
    match node:
        case ast.Constant(str(digits)):
            return +Decimal(digits)  # The plus applies the limits of size.
        case ast.Name(name) if name in _CONSTANTS:
            return _CONSTANTS[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_evaluate(operand)
        case ast.UnaryOp(ast.UAdd(), operand):
            return _evaluate(operand)
        case ast.BinOp(left, sign, right):
            _refuse_ambiguity(node)
            return _finite(_OPERATORS[type(sign)](_evaluate(left), _evaluate(right)))
        case ast.Attribute(value, "factorial"):
            return _factorial(_evaluate(value))
        case ast.Attribute(value, "percent"):
            return _evaluate(value) / 100
        case ast.Attribute(value, scale):
            return _evaluate(value) * _SCALES[scale]
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            return _call(name, [_evaluate(argument) for argument in arguments])
        case ast.Tuple([_, *_]):
            raise ToolException(f"{_COMMA} Give one expression at a time.")
    raise SyntaxError


def _refuse_ambiguity(node: ast.BinOp) -> None:
    match node:
        # Brackets around the left side would start it later than the whole.
        case ast.BinOp(ast.BinOp(op=ast.Div() | ast.FloorDiv() | ast.Mod()), ast.MatMult()) if (
            node.left.col_offset == node.col_offset
        ):
            raise ToolException("It is ambiguous what the divisor is. Add brackets.")
        case ast.BinOp(ast.Constant("1"), ast.Add() | ast.Sub()):
            pass  # Both readings of 1 + 5% agree.
        case ast.BinOp(left, ast.Add() | ast.Sub(), right) if _is_rate(left) != _is_rate(right):
            raise ToolException("Say what the percentage is of, as in 80 + 25% of 80.")


def _is_rate(node: ast.expr) -> bool:
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
        node = node.right
    if isinstance(node, ast.UnaryOp):
        node = node.operand
    return isinstance(node, ast.Attribute) and node.attr == "percent"


def _call(name: str, arguments: list[Decimal]) -> Decimal:
    try:
        return _finite(+Decimal(_FUNCTIONS[name](*arguments)))
    except TypeError:
        raise ToolException(f"{name} got the wrong number of arguments. Check them.") from None


def _finite(value: Decimal) -> Decimal:
    if not value.is_finite():
        raise ValueError
    return value


def _add(left: Decimal, right: Decimal) -> Decimal:
    total = left + right
    only_rounding_is_left = total.adjusted() < left.adjusted() - _TRUSTED.prec
    return Decimal(0) if left and only_rounding_is_left else total


def _divide(left: Decimal, right: Decimal) -> Decimal:
    if not right:
        raise ZeroDivisionError
    return left / right


def _whole(value: Decimal, rounding: str = ROUND_FLOOR) -> Decimal:
    return _TRUSTED.plus(value).to_integral_value(rounding)


def _integer(value: Decimal) -> int:
    if _whole(value) != _whole(value, ROUND_CEILING):
        raise ToolException("That needs a whole number. Round it first.")
    return int(_whole(value))


def _round(value: Decimal, places: Decimal = Decimal(0)) -> Decimal:
    scale = Decimal(10) ** _integer(places)
    return _whole(value * scale, ROUND_HALF_UP) / scale


def _factorial(value: Decimal) -> Decimal:
    if value > MAX_FACTORIAL:
        raise OverflowError
    return Decimal(math.factorial(_integer(value)))


def _log(value: Decimal, base: Decimal | None = None) -> Decimal:
    if base is None:
        raise ToolException("log is ambiguous. Write ln(x), log10(x) or log(x, base).")
    return _divide(value.ln(), _finite(base.ln()))


def _wave(function: Callable[[Decimal], float], angle: Decimal) -> Decimal:
    if abs(angle) > MAX_ANGLE:
        raise OverflowError
    value = Decimal(function(angle))
    # A float only comes near to pi, and sin(pi) is 0 all the same.
    return value if abs(value) > abs(angle) / 10**15 else Decimal(0)


_CONSTANTS = {"pi": Decimal("3.14159265358979323846264338327950288"), "e": _WORKING.exp(1)}
_OPERATORS: dict[type[ast.operator], Callable[[Decimal, Decimal], Decimal]] = {
    ast.Add: _add,
    ast.Sub: lambda a, b: _add(a, -b),
    ast.Mult: operator.mul,
    ast.MatMult: operator.mul,
    ast.Div: _divide,
    ast.FloorDiv: lambda a, b: _whole(_divide(a, b)),
    ast.Mod: lambda a, b: _add(a, -b * _whole(_divide(a, b))),
    ast.Pow: lambda a, b: a**b if b else Decimal(1),
}
_MANY_ARGUMENTS: dict[str, Callable[..., Any]] = {
    "min": lambda first, *rest: min((first, *rest)),
    "max": lambda first, *rest: max((first, *rest)),
    "sum": lambda *values: sum(values),
    "mean": lambda *values: _divide(sum(values, Decimal(0)), Decimal(len(values))),
    "gcd": lambda *values: math.gcd(*map(_integer, values)),
    "lcm": lambda *values: math.lcm(*map(_integer, values)),
    "pow": _OPERATORS[ast.Pow],
    "round": _round,
    "log": _log,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = _MANY_ARGUMENTS | {
    "abs": abs,
    "sqrt": Decimal.sqrt,
    "exp": Decimal.exp,
    "ln": Decimal.ln,
    "log10": Decimal.log10,
    "log2": lambda x: _log(x, Decimal(2)),
    "floor": lambda x: _whole(x),
    "ceil": lambda x: _whole(x, ROUND_CEILING),
    "factorial": _factorial,
    "sin": lambda x: _wave(math.sin, x),
    "cos": lambda x: _wave(math.cos, x),
    "tan": lambda x: _divide(_wave(math.sin, x), _wave(math.cos, x)),
    "asin": math.asin,
    "acos": math.acos,
    "atan": math.atan,
    "radians": lambda x: x * _CONSTANTS["pi"] / 180,
    "degrees": lambda x: x * 180 / _CONSTANTS["pi"],
}


def _show(value: Decimal) -> str:
    value = _TRUSTED.plus(value)
    if value == value.to_integral_value():
        return str(int(value))
    size = value.adjusted()
    if not -10 < size < 2 * SHOWN_DIGITS:
        return f"{decimal.Context(SHOWN_DIGITS).normalize(value):e}"
    digits = max(SHOWN_DIGITS, size + 3)  # A large sum of money keeps its cents.
    return f"{decimal.Context(digits).normalize(value):f}"
