import { type handleUnaryCall, type Metadata, Server, type ServerWritableStream } from "@grpc/grpc-js";
import { ReflectionService } from "@grpc/reflection";
import { ToolyardError } from "@toolyard/errors";
import { parseExact } from "@toolyard/exact-json";
import { type Execution, executionRequestSchema } from "@toolyard/jobs";
import {
  bind,
  channelOptions,
  type GrpcJob,
  loadPublicProtos,
  requireScope,
  toStatus,
  traceAnswer,
  untilCancelled,
} from "@toolyard/rpc";
import type { TlsOptions } from "@toolyard/settings";
import { protoPath as HEALTH_PROTO, HealthImplementation } from "grpc-health-check";
import type { Gateway } from "../gateway.ts";
import { parseInput } from "../http/validation.ts";
import { Executions, type Following } from "./executions.ts";

const SERVICE = "toolyard.jobs.v1.JobService";
const HEALTH_INTERVAL_MS = 500;
/** Under the 4 MiB that gRPC clients take by default. */
const MAX_EVENT_LENGTH = 256 * 1024;

/** Serves jobs over gRPC. Stopping fails health first, then lets calls finish up to the drain's deadline. */
export async function serveGrpc(
  gateway: Gateway,
  address: string,
  tls: TlsOptions | undefined,
): Promise<AsyncDisposable & { port: number }> {
  const { settings, log, jobs } = gateway;
  const server = new Server({
    ...channelOptions,
    "grpc.max_receive_message_length": settings.TOOLYARD_MAX_REQUEST_BYTES,
  });

  async function executionsFor(metadata: Metadata): Promise<Executions> {
    gateway.traffic.refuseIfStopping();
    const secret = /^Bearer +(.+)$/i.exec(String(metadata.get("authorization")[0]))?.[1];
    if (!secret)
      throw new ToolyardError("invalid_api_key", 'Send a key as the metadata "authorization: Bearer <key>".');
    const caller = await gateway.keys.authenticate(secret);
    requireScope(caller, ["execute", "chat"]);
    return new Executions(gateway, caller);
  }

  function explain(thrown: unknown): ReturnType<typeof toStatus> {
    const error = ToolyardError.from(thrown);
    if (error.cause) log.error({ err: error.cause }, "a gRPC call failed");
    return toStatus(error);
  }

  function unary<Request>(
    act: (executions: Executions, request: Request, signal: AbortSignal) => Promise<Execution>,
  ): handleUnaryCall<Request, Execution> {
    return (call, respond) => {
      traceAnswer(call, async () => act(await executionsFor(call.metadata), call.request, untilCancelled(call))).then(
        (execution) => respond(null, toMessage(execution)),
        (error: unknown) => respond(explain(error)),
      );
    };
  }

  async function run(call: ServerWritableStream<GrpcJob, object>): Promise<void> {
    let id = "";
    const executions = await executionsFor(call.metadata);
    const following: Following = {
      waitSeconds: Number.POSITIVE_INFINITY,
      signal: untilCancelled(call),
      onQueued: (jobId) => {
        id = jobId;
        call.write({ id, type: "queued" });
      },
      onStarted: () => call.write({ id, type: "started" }),
      onOutput: (text) => {
        for (const [piece] of text.matchAll(PIECES)) call.write({ id, type: "output", text: piece });
      },
    };
    const execution = await submit(executions, call.request, following).catch((error: unknown) => {
      // A caller with an id of its own can come back for the job.
      if (id && !call.request.id && !call.request.idempotency_key) executions.cancel(id).catch(() => {});
      throw error;
    });
    call.write({ id, type: "completed", execution: { ...toMessage(execution), output: undefined } });
    call.end();
  }

  const protos = loadPublicProtos(HEALTH_PROTO);
  server.addService(protos[SERVICE] as never, {
    Submit: unary<GrpcJob>((executions, job) => submit(executions, job, { waitSeconds: 0 })),
    Get: unary<{ id: string; wait_seconds: number }>((executions, { id, wait_seconds }, signal) =>
      executions.get(id, { waitSeconds: Math.min(wait_seconds, 3600), signal }),
    ),
    Cancel: unary<{ id: string }>((executions, { id }) => executions.cancel(id)),
    Run: (call: ServerWritableStream<GrpcJob, object>) =>
      void traceAnswer(call, () => run(call)).catch((error: unknown) => call.emit("error", explain(error))),
  });
  new ReflectionService(protos).addToServer(server);
  const health = new HealthImplementation();
  health.addToServer(server);
  let wasServing: boolean | undefined;
  const report = (isServing: boolean): void => {
    if (isServing !== wasServing)
      for (const name of ["", SERVICE]) health.setStatus(name, isServing ? "SERVING" : "NOT_SERVING");
    wasServing = isServing;
  };
  report(jobs.canRunJobs());
  const port = await bind(server, address, tls);
  const checking = setInterval(() => report(jobs.canRunJobs()), HEALTH_INTERVAL_MS);

  return {
    port,
    async [Symbol.asyncDispose]() {
      clearInterval(checking);
      report(false);
      using _deadline = setTimeout(() => server.forceShutdown(), settings.TOOLYARD_GATEWAY_DRAIN_SECONDS * 1000);
      await new Promise((resolve) => server.tryShutdown(resolve));
    },
  };
}

const PIECES = new RegExp(`.{1,${MAX_EVENT_LENGTH}}`, "gsu");

/** Protobuf has no absent list or message, and no JSON object. */
function submit(executions: Executions, message: GrpcJob, following: Following): Promise<Execution> {
  const { idempotency_key, blocks, call, limits, cases, ...fields } = message;
  const job = {
    ...fields,
    blocks: blocks.length > 0 ? blocks : undefined,
    cases: cases.length > 0 ? cases : undefined,
    limits: limits ?? undefined,
    call: call ? { tool: call.tool, version: call.version, arguments: readArguments(call.arguments_json) } : undefined,
  };
  return executions.submit(parseInput(executionRequestSchema, job), idempotency_key, following);
}

function toMessage(execution: Execution): Execution & { results_json: string | undefined } {
  return { ...execution, results_json: JSON.stringify(execution.results) };
}

function readArguments(json: string): unknown {
  try {
    return parseExact(json || "{}");
  } catch (error) {
    throw new ToolyardError("invalid_request", `call.arguments_json is not JSON: ${(error as Error).message}`);
  }
}
