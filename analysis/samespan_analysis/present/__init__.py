"""The results of analyses as terminal output, JSON, Markdown and pages."""
