import dataclasses
import weakref

import pytest
from opentelemetry.trace import SpanContext, TraceFlags

from samespan_core.context.pauses import Pause, PauseStore

PAUSE = Pause(SpanContext(2**127, 5, True, TraceFlags(1)), 1_700_000_000_000_000_000)


def test_a_pause_survives_being_saved():
    assert Pause.load(PAUSE.dump()) == PAUSE


@pytest.mark.parametrize("text", [None, 3, "", "a b", "00-0-0-1 5", "00-1-1-1 -5", f"00-{2**130:x}-1-1 5"])
def test_damaged_state_gives_no_pause(text):
    assert Pause.load(text) is None


def test_the_store_forgets_the_oldest():
    store = PauseStore()
    for key in range(20_000):
        store.keep(str(key), PAUSE)
    assert [store.take(key) for key in ("0", "19999", "19999")] == [None, PAUSE, None]


def test_the_latest_pause_is_taken_wherever_it_was_kept():
    store, later = PauseStore(), PAUSE._replace(time_ns=PAUSE.time_ns + 1)
    store.keep(("checkpoint", 1), PAUSE)
    assert store.take(("checkpoint", 1), "other", saved=[later.dump(), "damaged"]) == later
    assert store.get(("checkpoint", 1)) is None


def test_an_object_is_a_key_without_being_hashed_or_kept_alive():
    @dataclasses.dataclass
    class Team:
        pass

    store, team, twin = PauseStore(), Team(), Team()
    store.restore(team, PAUSE.dump())
    assert (store.dump(team), store.dump(twin)) == (PAUSE.dump(), None)
    reference = weakref.ref(team)
    del team
    # The next object is likely to get the same id.
    assert reference() is None and store.get(Team()) is None
