import type { Tracing } from "@toolyard/telemetry";
import type { FastifyInstance } from "fastify";

/** Gives each request a span, which is the current one for its later hooks and its handler. */
export function traceRequests(app: FastifyInstance, tracing: Tracing): void {
  app.addHook("onRequest", (request, reply, proceed) => {
    const { method, headers, id } = request;
    // The route rather than the URL, which can hold a client's text.
    const route = request.routeOptions.url;
    if (route === "/health") return proceed();
    const span = tracing.start(route ? `${method} ${route}` : method, {
      kind: "SERVER",
      headers,
      attributes: { "http.request.method": method, "http.route": route, "toolyard.request.id": id },
    });
    reply.raw.once("close", () => {
      const status = reply.raw.headersSent ? reply.statusCode : undefined;
      const { jobId, error } = request.exchange;
      span.setAttributes({
        "http.response.status_code": status,
        "toolyard.job.id": jobId,
        "toolyard.key.id": request.caller?.id,
      });
      // A stream can fail after its 200.
      if (error && (status === 200 || reply.statusCode >= 500)) tracing.fail(span, error.code);
      span.end();
    });
    tracing.within(span, proceed);
  });
}
