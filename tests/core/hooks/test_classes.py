import collections
import gc
import weakref

from samespan_core.hooks import Classes, cached_by_class

CLASSES = Classes("collections")


class Unhashable(type):
    __hash__ = None


def test_a_class_is_known_by_its_ancestors_in_the_framework():
    class Counter(collections.OrderedDict, metaclass=Unhashable):
        def keys(self):
            pass

    assert CLASSES.is_a(Counter(), "OrderedDict") and not CLASSES.is_a(Counter(), "Counter")
    assert [CLASSES.name_of(value) for value in (Counter(), 1)] == ["OrderedDict", ""]
    assert [CLASSES.is_overridden(Counter, name) for name in ("keys", "items")] == [True, False]


def test_no_cache_keeps_a_class_alive_or_answers_for_its_successor():
    asked = []

    @cached_by_class
    def name(kind, suffix):
        asked.append(kind.__name__)
        return kind.__name__ + suffix

    for number, base in enumerate([collections.OrderedDict, dict] * 5):
        kind = type(f"C{number}", (base,), {})
        assert name(kind, "!") == name(kind, "!") == f"C{number}!"
        assert CLASSES.is_a(kind(), "OrderedDict") == (base is not dict)
        reference = weakref.ref(kind)
        del kind
        gc.collect()
        assert reference() is None
    assert len(asked) == 10
