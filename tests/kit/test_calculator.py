import math
from decimal import Decimal
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.tools import ToolException

from patternbook.kit.ready.calculator import calculator

quick = settings(derandomize=True, deadline=None, max_examples=150, database=None)


def calculate(expression):
    return calculator.invoke({"expression": expression})


RESULTS = {
    "60": ["(12 + 8) * 3", "What is (12 + 8) * 3?", "20 * 3 =", "20*3 = ?", " 20\n* 3 ", "60.0"],
    "20": ["25% of 80", "25 percent of 80", "80 * 25%", "25% x 80", "1/4 of 80", "(20+5)% of 80"],
    "1024": ["2^10", "2**10", "2¹⁰", "pow(2,10)", "32 squared", "2 to the power of 10"],
    "5000": ["1,250 * 4", "$1,250.00 * 4", "5e3", "5 thousand", "max((1,250), 2) * 4"],
    "12": ["3 \u00d7 4", "3 x 4", "3X4", "-3 x -4", "24 ÷ 2", "012", "√144", "3 times 4", "2*3!"],
    "14": ["2(3+4)", "(1+1)(3+4)", "2sqrt(49)", "(4/2)(7)", "15 \u2212 1", "math.sqrt(196)"],
    "1": ["10 % 3", "10%3", "10 mod 3", "-5 % 3", "1/3*3", "floor(1/3*3)", "tan(45°)", "ln(e)"],
    "0": ["1/3*3 - 1", "sin(pi)", "1 % (1/3)", "-0", "0.1 + 0.2 - 0.3"],
    "2": ["sqrt(2)^2", "8^(1/3)", "log10(100)", "max(1,2)", "mean(1, 3)", "gcd(4, 6)"],
    "3": ["round(2.5)", "floor(log(1000, 10))", "7 // 2", "log2(8)"],
    "-2": ["10 % -3", "2 - 2^2"],
    "32": ["sqrt(1,024)"],
    "100": ["80 + 25% of 80", "80 * (1 + 25%)", "80 * (100% + 20% + 5%)"],
    "250": ["max(1, 250)", "min(250)"],
    "0.3": ["0.1 + 0.2", ".3", "30%"],
    "0.5": ["sin(30 degrees)", "2⁻¹"],
    "2.68": ["round(2.675, 2)"],
    "1.4142135623731": ["sqrt(2)"],
    "0.333333333333333": ["1/3"],
    "6.28318530717959": ["2π", "2 pi"],
    "1.5e-20": ["3e-20 / 2"],
    "4481.2286885245": ["round(1000 * (1 + 0.05/365)^(365*30), 10)"],
    "1234567890123456.79": ["1234567890123456.78 + 0.01"],
    str(2**1000 + 1): ["2^1000 + 1"],
    str(math.factorial(200)): ["200!", "factorial(200)"],
    "500": ["+".join("1" * 500)],
}
REFUSALS = {
    "comma": ["max(1,250)", "max(100,200,300)", "1,5 + 2", "1.250,50", "0,250", "1,25,000"],
    "divisor": ["6/2(1+2)", "1/2pi", "20 / 25% of 80"],
    "percentage is of": ["80 + 25%", "80 - 10%", "10%-3"],
    "no operator": ["1 000", "2 1/2", "25% 80", "1.2.3"],
    "ln": ["log(100)"],
    "not understood": ["2x + 3", "2x -3", "0x10", "5 apples", "1 = 2", "open('file')", "2½"],
    "Write only": ["", "2 +", "(1", "()", "sqrt", "5!!", "2 @ 3", "max(*1)"],
    "zero": ["1/0", "0/0", "1 % 0", "tan(90°)"],
    "no real value": ["sqrt(-1)", "(-8)^0.5", "ln(0)", "asin(2)", "(-1)!"],
    "whole number": ["2.5!"],
    "arguments": ["sqrt(1, 2)", "max()"],
    "too large": ["9**9**9", "1e999999999", "99999999!", "0.1^1e9", "exp(1e9)", "round(1, 1e99)"],
    "nested": ["(" * 51 + "1" + ")" * 51, "-" * 999 + "1"],
    "characters": ["1+" * 500 + "1"],
}


def cases(table):
    return [pytest.param(text, key, id=text[:30]) for key in table for text in table[key]]


@pytest.mark.parametrize(("expression", "result"), cases(RESULTS))
def test_it_reads_what_people_write(expression, result):
    assert calculate(expression) == result


@pytest.mark.parametrize(("expression", "cause"), cases(REFUSALS))
def test_it_refuses_with_the_cause(expression, cause):
    with pytest.raises(ToolException, match=cause):
        calculate(expression)


def combine(parts):
    (left, a), sign, (right, b) = parts
    sign = "+" if sign == "/" and not b else sign
    value = {"+": a + b, "-": a - b, "*": a * b, "/": a / (b or 1)}[sign]
    return f"({left} {sign} {right})", value


amounts = st.decimals(-(10**7), 10**7, places=2).map(lambda n: (f"{n:,}", Fraction(n)))
sums = st.recursive(
    amounts, lambda inner: st.tuples(inner, st.sampled_from("+-*/"), inner).map(combine)
)


@quick
@given(sums)
def test_it_agrees_with_exact_fractions(case):
    expression, exact = case
    result = calculate(expression)
    if exact.denominator == 1:
        assert result == str(exact)
    assert abs(Fraction(result) - exact) <= abs(exact) / 10**14


PIECES = [*"0129.,+-*/^%!() xe√²", "max(", "round(", "ln(", "sin(", "lcm(", " of ", "999", "pi"]


@quick
@given(st.text(max_size=20) | st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
def test_any_text_gives_a_number_or_a_short_message(text):
    try:
        assert Decimal(calculate(text)).is_finite()
    except ToolException as error:
        assert len(str(error).splitlines()) == 1
        assert len(str(error)) < 200
