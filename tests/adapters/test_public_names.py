import subprocess
import sys


def test_the_analysis_package_is_imported_only_for_load():
    program = """
import sys, samespan
assert "samespan_analysis" not in sys.modules and "load" in dir(samespan) and not hasattr(samespan, "lode")
from samespan import load
assert load.__name__ == "load" and "duckdb" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", program], check=True)
