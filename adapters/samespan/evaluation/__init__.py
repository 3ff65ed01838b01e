"""Scores, and running a set of tasks through several candidates."""
