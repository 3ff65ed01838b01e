import csv
from datetime import date
from decimal import Decimal

import pytest

from samespan_analysis.present.csv_text import csv_lines


def read_back(*row):
    return list(csv.reader(csv_lines(["a"] * len(row), [row])))[1]


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-2", "@SUM(A1)", "  =1", "\n=1", "＝1", "\u3000=cmd|' /C'!A0"]
)
def test_text_is_never_a_formula(text):
    assert read_back(text) == [f"'{text}"]
    assert next(csv.reader(csv_lines([text], []))) == [f"'{text}"]


def test_numbers_stay_numbers_and_the_unknown_is_empty():
    row = -2, 0.1 + 0.2, Decimal("1.50"), 0, None, float("nan"), True, date(2026, 5, 1)
    assert list(csv_lines(["a"], [row]))[1] == "-2,0.3,1.50,0,,,true,2026-05-01\n"
    assert read_back(None) == [""]


def test_text_keeps_its_lines_and_letters_but_no_control_character():
    assert read_back('雨, "wet"\r\nall day', "\x1b[2J\t=1\r=2", ["雨"]) == [
        '雨, "wet"\nall day',
        r"\x1b[2J\t=1\r=2",
        '["雨"]',
    ]
