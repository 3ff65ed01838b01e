"""Terminal output: one module for each command, and what they share."""
