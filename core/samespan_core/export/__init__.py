"""What happens to ended spans: recording them as OTLP JSON Lines (stored format 1), and sampling."""

from samespan_core.export.exporter import FileSpanExporter
from samespan_core.export.recorder import Recording, record

__all__ = ["FileSpanExporter", "Recording", "record"]
