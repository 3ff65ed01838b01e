"""Findings in one run, and problems and patterns across runs."""
