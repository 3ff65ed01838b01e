import argparse
import socket
import sys
import textwrap
import time
from collections import Counter
from pathlib import Path

from tests.outside import upstream
from tests.outside.upstream import comparison, suites
from tests.support import environment

MAX_LINES_SHOWN = 6


def check(name, suite, reuse_off):
    """Print what differs, and return whether the suite passes."""
    started = time.monotonic()
    off = suite.read("off") if reuse_off and suite.results("off").exists() else suite.run("off", traced=False)
    on = suite.run("on", traced=True)
    findings = comparison.compare(suite, off, on)
    outcomes = Counter(line for seen in off["tests"].values() for line in seen.get("outcome", ()))
    print(
        f"\n{name}: {on['spans']} spans, {time.monotonic() - started:.0f} s; output in {suite.folder}.*.log"
    )
    print("  Without samespan:", ", ".join(f"{count} {line}" for line, count in outcomes.most_common()))
    for test, seen in off["tests"].items():
        if "collection failed" in seen.get("outcome", ()):
            print(f"  Cannot be imported here, so not compared: {test}")
    for finding in findings:
        print(f"  {finding.test or 'Outside any test'}: {finding.aspect}: {finding.verdict}")
        for line in finding.lines[:MAX_LINES_SHOWN] if finding.fails else ():
            print("     ", textwrap.shorten(line, 400))
    failures = sum(finding.fails for finding in findings)
    was_tested = on["spans"] and outcomes["call passed"]
    print(f"  {failures} differences" if was_tested else "  No span or no passing test: nothing was compared")
    return was_tested and not failures


def main():
    available = suites.installed(Path(sys.prefix) / "upstream")
    parser = argparse.ArgumentParser(
        description=upstream.__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("suite", nargs="*", help=f"of {', '.join(available)}; all by default")
    parser.add_argument("--reuse-off", action="store_true", help="keep the last whole run without samespan")
    parser.add_argument("--download", action="store_true", help="only fetch the source distributions")
    options = parser.parse_args()
    if not available or set(options.suite) - set(available):
        parser.error(f"the installed suites are: {', '.join(available) or 'none'}")
    chosen = {name: available[name] for name in options.suite or available}
    if options.download:
        for name, suite in chosen.items():
            suites.download(name, suite)
        return 0
    if any(name.startswith(("eth", "en", "wl")) for _, name in socket.if_nameindex()):
        parser.error("some of these tests call real services, so they need a network namespace: use tox")
    environment.isolate()
    sys.stdout.reconfigure(line_buffering=True)
    passed = [check(name, suite, options.reuse_off) for name, suite in chosen.items()]
    return 0 if all(passed) else 1


sys.exit(main())
