"""Runs the frameworks' own unit tests without samespan and with it, and compares what they did.

    tox -e upstream-langchain,upstream-autogen
    tox -e upstream-langchain -- langgraph --reuse-off

A test's outcome, logs and warnings must be the same, and it must leave no span open. A test that differs
is not excused but run again both ways, and `comparison.py` says how the repeats are judged.
"""
