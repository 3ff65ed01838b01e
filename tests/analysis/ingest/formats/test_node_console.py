from tests.analysis.builders import T0
from tests.analysis.ingest.formats import samples

# As @opentelemetry/sdk-trace-base 2 prints on Node 20, with a shorter text and list.
PRINTED = r"""{
  resource: { attributes: { 'service.name': 'shop' } },
  instrumentationScope: { name: 'ai', version: undefined, schemaUrl: undefined },
  traceId: 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa',
  parentSpanContext: {
    traceId: 'aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa',
    spanId: 'bbbbbbbbbbbbbbbb',
    isRemote: true,
    traceState: TraceState { _internalState: Map(1) { 'ot' => 'th:8' } }
  },
  traceState: 'ot=th:8',
  name: 'chat gpt-4o',
  id: 'e76b27bc582221c4',
  kind: 1,
  timestamp: 1780000000001000,
  duration: 39000.5,
  attributes: {
    'gen_ai.request.model': 'gpt-4o',
    'gen_ai.usage.input_tokens': 100,
    quotes: [ "it's", `it's "天"`, '\'"`', '\x1B\\x' ],
    long: 'key: undefined\n' +
      '[Object] => '... 2000 more characters,
    many: [
      1, 1,
      ... 20 more items
    ]
  },
  status: { code: 2, message: 'late' },
  events: [
    {
      name: 'exception',
      attributes: { a: [Array], 'exception.type': 'TypeError' },
      time: [ 1780000000, 2000000 ],
      droppedAttributesCount: 0
    }
  ],
  links: []
}
""".encode()


def test_a_span_as_node_prints_it():
    (span,), _, damage = samples.read(PRINTED)
    assert (span.span_id, span.parent_id, damage) == ("e76b27bc582221c4", "b" * 16, [])
    assert (span.start_ns, span.duration_ns, span.events[0].time_ns) == (
        T0 + 10**6,
        39_000_500,
        T0 + 2 * 10**6,
    )
    assert (span.service, span.input_tokens, span.error_type, span.chance) == ("shop", 100, "TypeError", 0.5)
    assert (span.is_request, span.remote_parent) == (True, True)
    assert [span.attributes[key] for key in ("quotes", "long", "many")] == [
        ["it's", 'it\'s "天"', "'\"`", "\x1b\\x"],
        "key: undefined\n[Object] => ... 2000 more characters",
        [1, 1],
    ]


def test_a_span_that_is_cut_anywhere_costs_only_itself():
    for cut in range(1, len(PRINTED) - 1, 7):
        spans, _, damage = samples.read(PRINTED + PRINTED[:cut] + b"\n" + PRINTED)
        assert (len(spans), len(damage)) == (2, 1)


def test_text_that_was_copied_from_a_terminal():
    (span,), _, damage = samples.read(PRINTED.replace(b"\n", b"  \r\n"))
    assert (span.attributes, damage) == (samples.read(PRINTED)[0][0].attributes, [])
