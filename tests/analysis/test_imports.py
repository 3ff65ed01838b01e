"""What import-linter's contracts cannot say."""

import ast
import graphlib
from importlib.resources import files
from pathlib import Path

import pytest


def test_no_modules_import_each_other_in_a_circle():
    """The contract on siblings passes over a circle through a package's own `__init__`."""
    packages = "samespan", "samespan_core", "samespan_analysis"
    grimp = pytest.importorskip("grimp")
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) > 100


def test_only_present_and_cli_print():
    package = Path(str(files("samespan_analysis")))
    printing = {
        path.relative_to(package).parts[0]
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text("utf-8")))
        if getattr(node, "id", None) == "print"
        or getattr(node, "attr", None) in ("print", "stdout", "stderr")
    }
    assert printing == {"present", "cli"}
