from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.sampling import ParentBased, TraceIdRatioBased

import samespan


def test_a_recording_without_a_rate_has_the_head_samplers(tmp_path):
    provider = TracerProvider(ParentBased(TraceIdRatioBased(0.999999)), shutdown_on_exit=False)
    samespan.configure(tracer_provider=provider)
    with samespan.record(tmp_path), provider.get_tracer("test").start_as_current_span("GET /"):
        pass
    (file,) = tmp_path.iterdir()
    assert '{"key":"samespan.sampling.chance","value":{"doubleValue":0.999999}}' in file.read_text()
