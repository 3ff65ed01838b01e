import pytest

import samespan


@pytest.fixture
def plain(telemetry):
    """Plain calls are traced, with content."""
    samespan.instrument_model_clients(capture_content=True)
