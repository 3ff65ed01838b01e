"""Receiving OTLP over HTTP, and writing it as trace files."""
