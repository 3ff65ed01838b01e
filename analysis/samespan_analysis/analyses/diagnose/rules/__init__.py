"""The rules. Each takes one run and yields its findings."""
