"""Holds docs/api.md to the code: every public name is there, and what it says of each is so."""

import ast
import importlib
import inspect
import re
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "api.md").read_text("utf-8")
SECTIONS = dict(re.findall(r"^## `?([\w. ]+)`?\n((?s:.*?))(?=^## |\Z)", PAGE, re.M))
MODULES = [name for name in SECTIONS if name.startswith("samespan")]


def entries(module):
    """Pairs of a name and its parameters, which are None if the page shows none."""
    cells = " ".join(re.findall(r"^\| (.*?) \|", SECTIONS[module], re.M))
    return [(name, parameters or None) for name, parameters in re.findall(r"`([\w.]+)(\(.*?\))?`", cells)]


def find(module, name):
    if name == "TracingMiddleware":
        pytest.importorskip("agentscope")
    owner, _, member = name.partition(".")
    found = getattr(importlib.import_module(module), owner)
    if not member or hasattr(found, member):
        return getattr(found, member) if member else found
    # An attribute that only instances have.
    source = "".join(inspect.getsource(base) for base in found.__mro__ if "samespan" in base.__module__)
    assert re.search(rf"self\.{member}\b[^\n(]* = |^    {member}: ", source, re.M), name
    return None


def described(parameters):
    return [(each.name, each.kind, each.default) for each in parameters if each.name != "self"]


def shown(parameters):
    function = ast.parse(f"lambda {parameters[1:-1]}: None", mode="eval")
    return described(inspect.signature(eval(compile(function, "api.md", "eval"))).parameters.values())


@pytest.mark.parametrize("module", MODULES)
def test_the_page_has_the_public_names_and_no_others(module):
    listed = {name for name, _ in entries(module) if "." not in name}
    assert listed == set(importlib.import_module(module).__all__) - {"ADAPTER"}


@pytest.mark.parametrize(
    ("module", "name", "parameters"), [(module, *entry) for module in MODULES for entry in entries(module)]
)
def test_an_entry_agrees_with_the_code(module, name, parameters):
    found = find(module, name)
    assert "." in name or inspect.getdoc(found)
    if parameters is None:
        return
    on_page, in_code = shown(parameters), described(inspect.signature(found).parameters.values())
    defaults = {key: default for key, _, default in in_code}
    on_page = [(key, kind, defaults[key] if default is ... else default) for key, kind, default in on_page]
    if module == "samespan.kit":
        # Optional parameters that the page leaves out are internal.
        in_code = [each for each in in_code if each in on_page or each[2] is inspect.Parameter.empty]
    assert on_page == in_code


def test_the_entry_points_are_listed():
    rows = dict(re.findall(r"^\| `([\w.]+)` \|(.*?)\|", SECTIONS["Entry points"], re.M))
    declared = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]["entry-points"]
    assert {group: re.findall(r"`(\w+)`", names) for group, names in rows.items() if names.strip()} == {
        group: list(names) for group, names in declared.items()
    }
