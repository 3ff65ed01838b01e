import pytest

from samespan_analysis.base import formatting


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1, "1"),
        (0, "0"),
        (2 / 3, "0.667"),
        (0.9999, ">0.999"),
        (-4.5, "-4.5"),
        (1234.5, "1,234"),
        (1e300, "1e+300"),
    ],
)
def test_a_score(value, text):
    assert formatting.score(value) == text


def test_bounds_and_estimates_are_marked_unless_the_value_is_unknown():
    assert formatting.dollars(2, at_least=True, estimate=True) == "≥≈$2.00"
    assert formatting.count(1200, estimate=True) == "≈1,200"
    assert formatting.duration(150_000, at_least=True) == "≥2.50 min"
    assert formatting.percent(0.5, estimate=True) == "≈50%"
    assert formatting.moment(0) == "unknown"
    assert formatting.count(None, at_least=True, estimate=True) == "unknown"
