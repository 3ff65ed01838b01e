"""The prices of model calls."""
