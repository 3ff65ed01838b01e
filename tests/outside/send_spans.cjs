// Sends one run and its score: node send_spans.cjs http|proto, with OpenTelemetry's variables set.
const { context, trace, SpanStatusCode } = require("@opentelemetry/api");
const { resourceFromAttributes } = require("@opentelemetry/resources");
const { LoggerProvider } = require("@opentelemetry/sdk-logs");
const { BasicTracerProvider, BatchSpanProcessor } = require("@opentelemetry/sdk-trace-base");

const kind = process.argv[2];
const { OTLPTraceExporter } = require(`@opentelemetry/exporter-trace-otlp-${kind}`);
const { OTLPLogExporter } = require(`@opentelemetry/exporter-logs-otlp-${kind}`);

const resource = resourceFromAttributes({ "service.name": kind });
const spans = new BasicTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] });
const records = [];
const keep = { onEmit: (record) => records.push(record), forceFlush: async () => {}, shutdown: async () => {} };
const logs = new LoggerProvider({ resource, processors: [keep] });

const tracer = spans.getTracer("test");
const agent = tracer.startSpan("invoke_agent 助手", { attributes: { "gen_ai.operation.name": "invoke_agent" } });
const within = trace.setSpan(context.active(), agent);
const attributes = {
  "gen_ai.operation.name": "chat",
  "gen_ai.request.model": "gpt-4o",
  "gen_ai.request.temperature": 0.5,
  "gen_ai.response.finish_reasons": ["stop"],
  "gen_ai.usage.input_tokens": 12,
  "gen_ai.usage.output_tokens": 3,
  "cut in an emoji": "😀".slice(0, 1),
};
const call = tracer.startSpan("chat gpt-4o", { attributes }, within);
call.recordException(new RangeError("too long"));
call.setStatus({ code: SpanStatusCode.ERROR });
call.end();
agent.end();

const logger = logs.getLogger("test");
logger.emit({ body: "not a score" });
logger.emit({
  context: within,
  eventName: "gen_ai.evaluation.result",
  attributes: { "gen_ai.evaluation.name": "right", "gen_ai.evaluation.score.value": 1 },
});

spans.shutdown().then(() => {
  const exporter = new OTLPLogExporter();
  exporter.export(records, ({ code }) => {
    process.exitCode = code;
    exporter.shutdown();
  });
});
