import abc
import copy
import dataclasses
import functools
import gc
import importlib
import inspect
import pickle
import sys
import weakref

import pytest

import samespan
from samespan_core.hooks import ChunkHook, Hook, Instead, Reader
from samespan_core.operations import AgentRun
from tests.support.hooks import hooked


class Base(abc.ABC):
    @abc.abstractmethod
    def create(self): ...

    def __init_subclass__(cls, flavour=None):
        cls.flavour = flavour


class Client(Base):
    def create(self):
        return "created"

    async def fetch(self):
        return "fetched"


class Plain:
    def create(self):
        return "plain"


class Parser:
    def parse(self, chunk):
        return chunk.upper()

    async def parse_later(self, chunk):
        return chunk.upper()


@pytest.fixture
def calls(telemetry):
    return []


@pytest.fixture
def hook(calls):
    def note(call):
        calls.append(type(call.instance).__name__)

    return lambda path, module=__name__, **options: Hook(f"{module}:{path}", note, **options)


@pytest.fixture
def package(tmp_path, monkeypatch):
    (tmp_path / "late").mkdir()
    (tmp_path / "late" / "__init__.py").touch()
    (tmp_path / "late" / "tools.py").write_text("def work(): return 1")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    for name in ("late", "late.tools"):
        sys.modules.pop(name, None)


def test_existing_objects_are_reached_and_removal_restores_the_method(hook, calls):
    client, original = Client(), Client.create
    with hooked(hook("Client.create")):
        assert client.create() == Client.create(client) == "created"
    client.create()
    assert calls == ["Client"] * 2 and vars(Client)["create"] is original


def test_a_later_wrapper_stays_and_nothing_doubles(hook, calls, monkeypatch):
    monkeypatch.setattr(Client, "create", Client.create)
    with hooked(hook("Client.create")):
        ours = Client.create
        Client.create = functools.wraps(ours)(lambda self: ours(self).upper())
    assert (Client().create(), calls) == ("CREATED", [])
    with hooked(hook("Client.create")):
        assert (Client().create(), calls) == ("CREATED", ["Client"])


def test_a_module_is_patched_when_it_is_imported(hook, calls, package):
    with hooked(hook("work", "late.tools")):
        assert "late" not in sys.modules
        importlib.import_module("late")
        assert "late.tools" not in sys.modules
        importlib.import_module("late.tools").work()
    assert len(calls) == 1


def test_a_module_that_is_imported_after_the_removal_is_left_alone(hook, package):
    with hooked(hook("work", "late.tools")):
        pass
    assert type(importlib.import_module("late.tools").work) is type(hook)


@pytest.mark.parametrize(
    ("module", "path", "subclasses", "named"),
    [
        (__name__, "Client.create|_moved", False, f"{__name__}.Client._moved"),
        (__name__, "Base._moved", True, f"{__name__}.Base._moved"),
        (__name__, "Gone.first|second", False, f"{__name__}.Gone"),
        ("late.gone.deeper", "work", False, "The module late.gone"),
        ("late.tools.now_a_file", "work", False, "The module late.tools.now_a_file"),
    ],
)
def test_a_target_that_has_moved_gives_one_warning_that_names_it(
    hook, package, complaints, module, path, subclasses, named
):
    complaints.expect(f"{named} is not in this version")
    with hooked(*(hook(path, module, subclasses=subclasses) for _ in range(2))):
        importlib.import_module("late.tools")
    assert len(complaints.lines) == 1


@pytest.mark.parametrize(("needs", "warnings"), [("pytest>=1", 1), ("pytest<1", 0), ("not-installed", 0)])
def test_a_hook_for_other_versions_may_be_missing(hook, complaints, needs, warnings):
    if warnings:
        complaints.expect("Gone is not in this version")
    with hooked(hook("Gone.method", needs=needs)):
        assert len(complaints.lines) == warnings


def test_an_attribute_that_has_moved_gives_one_warning_that_names_it(telemetry, complaints):
    complaints.expect("The attribute Client._settings is not in this version")
    readers = [lambda call: call.instance._settings, lambda call: call.instance._settings.name]
    with hooked(*(Hook(f"{__name__}:Client.create", reader) for reader in readers)):
        assert Client().create() == "created"
    assert len(complaints.lines) == 1


def test_subclasses_old_new_mixed_in_and_copied(hook, calls):
    original = vars(Base)["__init_subclass__"]
    with hooked(hook("Base.create", subclasses=True)):

        class Mixed(Plain, Base, flavour="mint"):
            pass

        @dataclasses.dataclass(slots=True)
        class Slotted(Base):
            def create(self):
                return "slotted"

        for kind in (Client, Mixed, Slotted, Plain):
            kind().create()
        assert calls == ["Client", "Mixed", "Slotted"] and Mixed.flavour == "mint"
        with pytest.raises(TypeError, match="abstract"):
            type("Unfinished", (Base,), {})()
    assert vars(Base)["__init_subclass__"] is original and type(vars(Slotted)["create"]) is type(hook)


async def test_a_method_that_only_some_subclasses_have(hook, calls):
    with hooked(hook("Base.fetch", subclasses=True)):

        class Sibling(Base):
            create = Plain.create

            async def fetch(self):
                return "fetched too"

        assert [await kind().fetch() for kind in (Client, Sibling)] == ["fetched", "fetched too"]
    assert calls == ["Client", "Sibling"] and not hasattr(Base, "fetch")


def test_a_base_without_a_subclass_hook_gets_and_loses_one(hook, calls):
    with hooked(hook("Plain.create", subclasses=True)):
        short_lived = type("Later", (Plain,), {"create": lambda self: None})
        short_lived().create()
        reference = weakref.ref(short_lived)
        del short_lived
        gc.collect()
        assert calls == ["Later"] and reference() is None
    assert "__init_subclass__" not in vars(Plain)


def test_an_override_that_calls_super_makes_one_span(telemetry):
    class Turn(Reader):
        def start(self, call):
            return AgentRun(call.framework, type(call.instance).__name__)

    class Outer(Client):
        def create(self):
            return super().create() + Client().create()

    with hooked(Hook(f"{__name__}:Base.create", Turn, subclasses=True)):
        Outer().create()
    assert telemetry.tree() == "invoke_agent Outer\n  invoke_agent Client"


def test_an_inner_hook_waits_for_the_first_traced_call(hook):
    original = Plain.create
    with hooked(hook("Client.create", inner=[hook("Plain.create")])):
        assert Plain.create is original
        Client().create(), Client().create()
        assert vars(Plain)["create"].__wrapped__ is original
    assert Plain.create is original


def test_a_hook_can_answer_in_the_place_of_a_function_even_when_nothing_records():
    with hooked(Hook(f"{__name__}:Plain.create", lambda call: Instead("other"), always=True)):
        assert Plain().create() == "other"


@pytest.mark.parametrize("method", ["parse", "parse_later"])
async def test_a_chunk_hook_reads_only_inside_a_model_call(telemetry, method):
    async def parse(chunk):
        parsed = getattr(Parser(), method)(chunk)
        return await parsed if method == "parse_later" else parsed

    seen, original = [], vars(Parser)[method]
    with hooked(ChunkHook(f"{__name__}:Parser.{method}", lambda _, chunk: seen.append(chunk), "chunk")):
        await parse("outside")
        with samespan.model_call("m"):
            assert await parse("inside") == "INSIDE"
    assert seen == ["inside"] and vars(Parser)[method] is original


def test_patched_methods_can_still_be_inspected_copied_and_pickled(hook):
    with hooked(hook("Client.create|fetch")):
        method = Client().create
        assert inspect.iscoroutinefunction(Client().fetch) and str(inspect.signature(method)) == "()"
        assert copy.deepcopy(method).__self__ is not method.__self__
        assert copy.copy(method)() == pickle.loads(pickle.dumps(method))() == "created"
        assert pickle.loads(pickle.dumps(Client.create))(Client()) == "created"


@pytest.mark.parametrize("target", ["module.Class.method", "module:", ":function", "module:Class.a b"])
def test_a_malformed_target_is_refused(target):
    with pytest.raises(ValueError, match="module:Class"):
        Hook(target, print)


class Switch:
    _on = False

    @property
    def on(self):
        """Whether it is on."""
        return self._on

    @on.setter
    def on(self, value):
        self._on = value


def test_a_hook_on_a_property_sees_its_getter():
    original, switch, other = vars(Switch)["on"], Switch(), Switch()
    hook = Hook(
        f"{__name__}:Switch.on", lambda call: Instead(None) if call.instance is other else None, always=True
    )
    with hooked(hook):
        switch.on = other.on = True
        assert (switch.on, other.on, Switch.on.__doc__) == (True, None, "Whether it is on.")
    assert other.on is True and vars(Switch)["on"] is original
