"""Spans, messages, traces and runs in one shape, and the protocol of a source of them."""
