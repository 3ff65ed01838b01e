import pytest
from opentelemetry.trace import SpanContext, TraceFlags

from samespan_core.context.pauses import Pause, PauseBook

PAUSE = Pause(SpanContext(2**127, 5, True, TraceFlags(1)), 1_700_000_000_000_000_000)


def test_a_pause_survives_being_saved():
    assert Pause.load(PAUSE.dump()) == PAUSE


@pytest.mark.parametrize("text", [None, 3, "", "a b", "00-0-0-1 5", "00-1-1-1 -5", f"00-{2**130:x}-1-1 5"])
def test_damaged_state_gives_no_pause(text):
    assert Pause.load(text) is None


def test_the_book_forgets_the_oldest():
    book = PauseBook()
    for key in range(20_000):
        book.keep(key, PAUSE)
    assert [book.take(key) for key in (0, 19_999, 19_999)] == [None, PAUSE, None]
