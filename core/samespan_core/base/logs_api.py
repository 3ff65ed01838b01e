"""OpenTelemetry's logs API, which has a public name from 1.46 on and warns under its old one."""

try:
    from opentelemetry.logs import (
        Logger,
        LoggerProvider,
        LogRecord,
        NoOpLogger,
        SeverityNumber,
        get_logger_provider,
    )
except ImportError:
    from opentelemetry._logs import (
        Logger,
        LoggerProvider,
        LogRecord,
        NoOpLogger,
        SeverityNumber,
        get_logger_provider,
    )

__all__ = ["LogRecord", "Logger", "LoggerProvider", "NoOpLogger", "SeverityNumber", "get_logger_provider"]
