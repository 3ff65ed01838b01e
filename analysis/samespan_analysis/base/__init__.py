"""Errors, limits, times, statistics and text helpers that every other layer may use."""
