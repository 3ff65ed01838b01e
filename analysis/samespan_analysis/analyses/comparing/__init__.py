"""The parts of a comparison, which `compare` and `check --baseline` share."""
