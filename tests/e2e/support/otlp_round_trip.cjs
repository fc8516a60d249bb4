// Passes an OTLP/JSON trace request through the message definitions that OpenTelemetry generates from
// opentelemetry-proto: standard input to the wire format, and back to standard output. Whatever the
// definitions do not know is lost on the way, which the caller sees by comparing.
const fs = require("node:fs");
const root = require("@opentelemetry/otlp-transformer/build/src/generated/root");

const Request = root.opentelemetry.proto.collector.trace.v1.ExportTraceServiceRequest;
// OTLP/JSON writes these bytes as hex, where protobuf's own JSON has base64.
const ids = new Set(["traceId", "spanId", "parentSpanId"]);
const recode = (from, to) => (key, value) => (ids.has(key) ? Buffer.from(value, from).toString(to) : value);

const given = JSON.parse(fs.readFileSync(0, "utf8"), recode("hex", "base64"));
const decoded = Request.decode(Request.encode(Request.fromObject(given)).finish());
const plain = Request.toObject(decoded, { longs: String, bytes: String });
process.stdout.write(JSON.stringify(plain, recode("base64", "hex")));
