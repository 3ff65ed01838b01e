"""The answers to questions about runs. Values go in and values come out; nothing is printed."""
