import { basename } from "node:path/posix";
import {
  type handleUnaryCall,
  type Metadata,
  type MethodDefinition,
  Server,
  type ServerUnaryCall,
  type ServerWritableStream,
  type ServiceDefinition,
} from "@grpc/grpc-js";
import { ReflectionService } from "@grpc/reflection";
import { ToolyardError } from "@toolyard/errors";
import { parseExact } from "@toolyard/exact-json";
import { type Execution, type ExecutionRequest, executionRequestSchema } from "@toolyard/jobs";
import {
  bind,
  type Caller,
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
import { namingFullDisk } from "../full-disk.ts";
import type { Gateway } from "../gateway.ts";
import { drained } from "../http/drained.ts";
import { admitJson, parseInput } from "../http/validation.ts";
import { type AdmittedRpc, admitRpcs } from "../memory/grpc-accounts.ts";
import type { Account } from "../memory/request-memory.ts";
import { Readiness } from "../status/readiness.ts";
import { Executions, type Following } from "./executions.ts";
import { toMessage } from "./grpc-messages.ts";
import { decodeWithin, undecoded } from "./protobuf.ts";
import { labelRequest, listQuery, MAX_WAIT_SECONDS } from "./queries.ts";

const SERVICE = "toolyard.jobs.v1.JobService";
const HEALTH_INTERVAL_MS = 500;
/** This check costs requests to the registry, MongoDB and NATS. */
const READINESS_INTERVAL_MS = 5000;
/** Several times what a job's files and cases can come to. */
const MAX_FIELDS_BESIDE_BLOCKS = 10_000;

type Rpc = ServerUnaryCall<AdmittedRpc, unknown>;
type Stream = ServerWritableStream<AdmittedRpc, object>;
type ById = { id: string; wait_seconds: number; full: boolean };

/** Serves jobs over gRPC. Stopping fails health first, then lets RPCs finish up to the drain's deadline. */
export async function serveGrpc(
  gateway: Gateway,
  address: string,
  tls: TlsOptions | undefined,
): Promise<AsyncDisposable & { port: number }> {
  const { settings, log, jobs } = gateway;
  const server = new Server({
    ...channelOptions,
    "grpc.max_receive_message_length": settings.TOOLYARD_MAX_REQUEST_BYTES,
    interceptors: [admitRpcs(gateway, { service: SERVICE, authenticate, explain })],
  });
  const protos = loadPublicProtos(HEALTH_PROTO);
  const methods = protos[SERVICE] as ServiceDefinition;

  async function authenticate(metadata: Metadata): Promise<Caller> {
    gateway.traffic.refuseIfStopping();
    const secret = /^Bearer +(.+)$/i.exec(String(metadata.get("authorization")[0]))?.[1];
    if (!secret)
      throw new ToolyardError("invalid_api_key", 'Send a key as the metadata "authorization: Bearer <key>".');
    const caller = await gateway.keys.authenticate(secret);
    requireScope(caller, ["execute", "chat"]);
    return caller;
  }

  function open<Request>(rpc: Rpc): [Executions, Request] {
    const { caller, account, message } = rpc.request;
    const method = methods[basename(rpc.getPath())] as MethodDefinition<Request, unknown>;
    const request = decodeWithin(message, settings.TOOLYARD_MAX_BLOCKS + MAX_FIELDS_BESIDE_BLOCKS, method);
    return [new Executions(gateway, caller, account), request];
  }

  /** Protobuf has no absent list or message, and no JSON object. */
  async function readJob(message: GrpcJob, { account }: AdmittedRpc): Promise<ExecutionRequest> {
    const { idempotency_key, wait_seconds, full, blocks, call, limits, cases, ...fields } = message;
    return parseInput(executionRequestSchema, {
      ...fields,
      blocks: blocks.length > 0 ? blocks : undefined,
      cases: cases.length > 0 ? cases : undefined,
      limits: limits ?? undefined,
      call: call
        ? { tool: call.tool, version: call.version, arguments: await readArguments(call.arguments_json, account) }
        : undefined,
    });
  }

  async function readArguments(json: string, account: Account): Promise<unknown> {
    // Under this key, the values are counted as a tool's arguments are over HTTP.
    await admitJson(`{"arguments":${json}}`, "call.arguments_json", settings.TOOLYARD_MAX_REQUEST_BYTES, account);
    try {
      return parseExact(json || "{}");
    } catch (error) {
      throw new ToolyardError("invalid_request", `call.arguments_json is not JSON: ${(error as Error).message}`);
    }
  }

  function explain(thrown: unknown): ReturnType<typeof toStatus> {
    const error = namingFullDisk(ToolyardError.from(thrown), settings);
    if (error.cause) log.error({ err: error.cause }, "an RPC failed");
    return toStatus(error);
  }

  /** The signal is aborted when the client leaves, or its key is revoked or expires. */
  function whileWanted(rpc: Rpc | Stream): Disposable & { signal: AbortSignal } {
    const keyEnded = new AbortController();
    const watch = gateway.keys.watch(rpc.request.caller, (reason) => keyEnded.abort(reason));
    return { ...watch, signal: AbortSignal.any([untilCancelled(rpc), keyEnded.signal]) };
  }

  function unary<Request>(
    act: (executions: Executions, request: Request, rpc: Rpc) => Promise<object>,
  ): handleUnaryCall<AdmittedRpc, object> {
    return (rpc, respond) => {
      traceAnswer(rpc, async () => act(...open<Request>(rpc), rpc)).then(
        (answer) => respond(null, answer),
        (error: unknown) => respond(explain(error)),
      );
    };
  }

  function streaming<Request>(
    act: (executions: Executions, request: Request, rpc: Stream) => Promise<void>,
  ): (rpc: Stream) => void {
    return (rpc) => {
      traceAnswer(rpc, async () => act(...open<Request>(rpc), rpc)).then(
        () => rpc.end(),
        (error: unknown) => rpc.emit("error", explain(error)),
      );
    };
  }

  /** Get's answer can be asked for again, so only that one is ever refused for its size. */
  function answer(rpc: Rpc, execution: Execution, full: boolean): object {
    const bytes = (execution.output?.length ?? 0) + (full ? (execution.job_json?.length ?? 0) : 0);
    rpc.request.account.countAnswer(bytes, rpc.getPath().endsWith("/Get"));
    return toMessage(execution, full);
  }

  /** Writes the events of the job that `follow` sends or finds, to its end. */
  async function sendEvents(
    rpc: Stream,
    full: boolean,
    follow: (following: Following) => Promise<Execution>,
    onQueued?: (id: string) => void,
  ): Promise<void> {
    let id = "";
    using wanted = whileWanted(rpc);
    const execution = await follow({
      waitSeconds: Number.POSITIVE_INFINITY,
      signal: wanted.signal,
      onQueued: (jobId) => {
        id = jobId;
        onQueued?.(id);
      },
      onStarted: () => rpc.write({ id, type: "started" }),
      onOutput: (text) => {
        rpc.write({ id, type: "output", text });
        return drained(rpc);
      },
    });
    rpc.write({ id, type: "completed", execution: toMessage({ ...execution, output: null }, full) });
  }

  async function run(executions: Executions, job: GrpcJob, rpc: Stream): Promise<void> {
    let queuedId: string | undefined;
    const submit = async (following: Following): Promise<Execution> =>
      executions.submit(await readJob(job, rpc.request), job.idempotency_key, following);
    try {
      await sendEvents(rpc, job.full, submit, (id) => {
        queuedId = id;
        rpc.write({ id, type: "queued" });
      });
    } catch (error) {
      // A caller with an id of its own can come back for the job.
      if (queuedId && !job.id && !job.idempotency_key) executions.cancel(queuedId).catch(() => {});
      throw error;
    }
  }

  server.addService(undecoded(methods), {
    Submit: unary<GrpcJob>(async (executions, job, rpc) => {
      using wanted = whileWanted(rpc);
      const following = { waitSeconds: Math.min(job.wait_seconds, MAX_WAIT_SECONDS), signal: wanted.signal };
      const execution = await executions.submit(await readJob(job, rpc.request), job.idempotency_key, following);
      return answer(rpc, execution, job.full);
    }),
    Get: unary<ById>(async (executions, { id, wait_seconds, full }, rpc) => {
      using wanted = whileWanted(rpc);
      const following = { waitSeconds: Math.min(wait_seconds, MAX_WAIT_SECONDS), signal: wanted.signal };
      return answer(rpc, await executions.get(id, following), full);
    }),
    Cancel: unary<ById>(async (executions, { id, full }, rpc) => answer(rpc, await executions.cancel(id), full)),
    CancelByLabel: unary(async (executions, request) => ({
      ids: await executions.cancelByLabel(parseInput(labelRequest, request).label),
    })),
    List: unary(async (executions, request) => {
      const { data, has_more } = await executions.list(parseInput(listQuery, request));
      return { data: data.map((execution) => toMessage(execution, false)), has_more };
    }),
    Run: streaming(run),
    Follow: streaming<ById>((executions, { id, full }, rpc) =>
      sendEvents(rpc, full, (following) => executions.get(id, following)),
    ),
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
  const readiness = new Readiness(gateway);
  let problem: string | undefined;
  let askedAt = performance.now();
  const checking = setInterval(() => {
    report(jobs.canRunJobs() && !problem);
    if (!problem && performance.now() - askedAt < READINESS_INTERVAL_MS) return;
    askedAt = performance.now();
    void readiness.findProblem().then((found) => {
      problem = found;
    });
  }, HEALTH_INTERVAL_MS);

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
