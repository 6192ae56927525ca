from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.core.notation.amounts import find_amounts
from agent.core.notation.numbers import format_number
from agent.core.notation.scales import stated_scales
from agent.footnotes import Evidence, trace
from tests.support.marked_answers import result

SCALES = {"": 1, "K": 1e3, "k": 1e3, "M": 1e6, " million": 1e6, "bn": 1e9, " billion": 1e9, " lakh": 1e5, "万": 1e4}
CENTS = st.decimals("0.01", "999999999999.99", places=2)
MARKS = st.sampled_from([(",", "."), ("", "."), ("'", "."), (".", ","), (" ", ","), ("\u202f", ","), ("", ",")])


def written(number, group=",", point=".", places=2):
    return f"{number:,.{places}f}".translate({ord(","): group, ord("."): point})


def is_traced(figure, value):
    (found,) = trace(f"North had {figure}.", Evidence([result(["region", "revenue"], ["North", value])]))
    return found.traced


@pytest.mark.slow
@given(CENTS, MARKS, st.sampled_from(["", "-", "−", "+"]), st.sampled_from(["", "$", "€", "US$", "CHF "]), st.data())
def test_a_number_reads_back_however_it_is_written(number, marks, sign, currency, data):
    scale = data.draw(st.sampled_from(list(SCALES)))
    text = f"{sign}{currency}{written(number, *marks)}{scale}"
    (amount,) = find_amounts(f"It was {text}, they said.", english=marks[1] == ".")
    assert amount.text == text
    assert amount.value == pytest.approx(float(number) * SCALES[scale] * (-1 if sign in ("-", "−") else 1))


@given(st.lists(CENTS, min_size=2, max_size=6), st.sampled_from([", ", " and ", "; ", " / ", "–", " to ", "\n"]))
def test_neighbouring_numbers_stay_apart(numbers, between):
    amounts = find_amounts(between.join(map(written, numbers)))
    assert [amount.value for amount in amounts] == list(map(float, numbers))


@given(st.floats(1e-200, 1e200), st.integers(0, 6))
def test_scientific_notation_reads_back(value, places):
    text = f"{value:.{places}e}"
    mantissa, power = text.split("e")
    for spelling in (text, f"{mantissa} × 10^{int(power)}"):
        assert [amount.value for amount in find_amounts(spelling)] == [float(text)]


@pytest.mark.slow
@given(st.floats(3e3, 9e9), st.integers(1, 2), st.sampled_from(["", "K", "M", " billion"]), st.integers(2, 9))
def test_a_figure_is_traced_to_the_digit_printed_and_no_further(value, places, scale, off):
    rounded = Decimal(f"{value / SCALES[scale]:.{places}f}")
    assert is_traced(f"${rounded:,}{scale}", value)
    assert not is_traced(f"${rounded + Decimal(off).scaleb(-places):,}{scale}", value)


@pytest.mark.slow
@given(st.floats(0.011, 0.98), st.integers(0, 2))
def test_a_fraction_is_traced_as_a_percentage_but_not_at_ten_times_that(value, places):
    assert is_traced(f"{value:.{places}%}", value)
    assert not is_traced(f"{value * 10:.1%}", value)


@pytest.mark.slow
@given(st.floats(2.5, 1e9))
def test_a_written_sign_must_agree_and_a_loss_needs_one_or_a_word(value):
    assert is_traced(f"-{value:,.2f}", -value) and is_traced(f"a loss of {value:,.2f}", -value)
    assert not is_traced(f"{value:,.2f}", -value)
    assert not is_traced(f"-{value:,.2f}", value) and not is_traced(f"+{value:,.2f}", -value)


@pytest.mark.slow
@given(st.integers(11, 98), st.floats(0.05, 0.95))
def test_a_bound_holds_on_one_side_only(tenths, part):
    value, below, above = (tenths + part) * 1e5, f"${tenths / 10}M", f"${(tenths + 1) / 10}M"
    assert is_traced(f"over {below}", value) and is_traced(f"under {above}", value)
    assert not is_traced(f"under {below}", value) and not is_traced(f"over {above}", value)


@given(st.floats(-1e14, 1e14) | st.integers(-(10**14), 10**14))
def test_a_spelled_value_reads_back_to_four_digits(value):
    amounts = list(find_amounts(format_number(value)))
    assert [amount.value for amount in amounts] == [pytest.approx(value, rel=5.1e-4)] or abs(value) < 1e-250


@pytest.mark.parametrize(
    ("text", "value"),
    [("₹15,84,199", 1584199), ("25 bps", 0.25), (".87", 0.87), ("(4.5)%", 4.5), ("1.2 Mio.", 1.2e6), ("2.3×", 2.3)],
)
def test_rarer_spellings_are_read(text, value):
    assert [(amount.text, amount.value) for amount in find_amounts(text)] == [(text, pytest.approx(value))]


@pytest.mark.parametrize(
    ("heading", "scales"),
    [("(in millions)", {1e6}), ("Amount ($K)", {1e3}), ("revenue_bn", {1e9}), ("£000", {1e3}), ("5 million", set())],
)
def test_a_heading_states_a_scale_and_an_amount_does_not(heading, scales):
    assert stated_scales(heading) == scales
