import { AsyncLocalStorage } from "node:async_hooks";
import { setTimeout } from "node:timers/promises";
import {
  type Attributes,
  type Context,
  DiagLogLevel,
  defaultTextMapGetter,
  defaultTextMapSetter,
  diag,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import { OTLPTraceExporter as JsonExporter } from "@opentelemetry/exporter-trace-otlp-http";
import { OTLPTraceExporter as ProtobufExporter } from "@opentelemetry/exporter-trace-otlp-proto";
import {
  defaultResource,
  detectResources,
  hostDetector,
  resourceAttributesEnvDetector,
  resourceFromAttributes,
  serviceNameEnvDetector,
} from "@opentelemetry/resources";
import {
  BatchSpanProcessor,
  ParentBasedSampler,
  TraceIdRatioBasedSampler,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import { ToolyardError } from "@toolyard/errors";
import type { Logger } from "@toolyard/logging";
import type { SettingsOf } from "@toolyard/settings";
import type { tracingSettings } from "./settings.ts";

export interface SpanOptions {
  kind?: keyof typeof SpanKind;
  /** Ids and numbers only: never code, output, secrets, or an error's message, which may quote them. */
  attributes?: Attributes;
  /** For work that came over a wire: its headers, by lower-case name. Otherwise the parent is the current span. */
  headers?: Record<string, unknown>;
}

/** A collector that is away must not hold up a stop. */
const LAST_EXPORT_MS = 2000;

/** Makes spans, knows the current one, and sends them to a collector. */
export class Tracing implements AsyncDisposable {
  readonly #current = new AsyncLocalStorage<Span>();
  readonly #propagator = new W3CTraceContextPropagator();
  readonly #provider: TracerProvider;
  readonly #tracer: Tracer;

  constructor(serviceName: string, settings: SettingsOf<typeof tracingSettings>, log: Logger) {
    const report = (problem: string): void => log.warn({ problem }, "traces may be incomplete");
    diag.setLogger({ error: report, warn: report, info: report, debug: report, verbose: report }, DiagLogLevel.WARN);
    // The exporters read their address, headers and certificates from the standard variables.
    const exporter = settings.OTEL_EXPORTER_OTLP_PROTOCOL === "http/json" ? new JsonExporter() : new ProtobufExporter();
    this.#provider = new TracerProvider({
      resource: defaultResource()
        .merge(resourceFromAttributes({ "service.name": serviceName }))
        .merge(detectResources({ detectors: [hostDetector, resourceAttributesEnvDetector, serviceNameEnvDetector] })),
      sampler: new ParentBasedSampler({ root: new TraceIdRatioBasedSampler(settings.OTEL_TRACES_SAMPLER_ARG) }),
      spanProcessors: [new BatchSpanProcessor({ exporter, scheduledDelayMillis: settings.OTEL_BSP_SCHEDULE_DELAY })],
    });
    this.#tracer = this.#provider.getTracer("toolyard");
  }

  get current(): Span | undefined {
    return this.#current.getStore();
  }

  /** The caller ends the span. A missing or malformed `traceparent` begins a new trace. */
  start(name: string, { kind = "INTERNAL", attributes = {}, headers }: SpanOptions = {}): Span {
    const parent = headers ? this.#propagator.extract(ROOT_CONTEXT, headers, defaultTextMapGetter) : this.#context();
    return this.#tracer.startSpan(name, { kind: SpanKind[kind], attributes }, parent);
  }

  /** Makes the span the current one, for the work and all that it sets off. */
  within<T>(span: Span, work: () => T): T {
    return this.#current.run(span, work);
  }

  /** A span around some work. */
  async span<T>(name: string, options: SpanOptions, work: (span: Span) => Promise<T>): Promise<T> {
    const span = this.start(name, options);
    try {
      return await this.within(span, () => work(span));
    } catch (error) {
      this.fail(span, ToolyardError.from(error).code);
      throw error;
    } finally {
      span.end();
    }
  }

  fail(span: Span | undefined, code: string): void {
    span?.setAttribute("error.type", code).setStatus({ code: SpanStatusCode.ERROR });
  }

  /** The headers that carry the current trace over a wire; none if there is no trace. */
  headers(): Record<string, string> {
    const headers = {};
    this.#propagator.inject(this.#context(), headers, defaultTextMapSetter);
    return headers;
  }

  #context(): Context {
    const span = this.current;
    return span ? trace.setSpan(ROOT_CONTEXT, span) : ROOT_CONTEXT;
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.race([this.#provider.shutdown().catch(() => {}), setTimeout(LAST_EXPORT_MS, 0, { ref: false })]);
  }
}
