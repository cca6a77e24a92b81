/** Checks an RPC's key, and counts the RPC against the gateway's budgets, before its message is read. */
import {
  type Metadata,
  ServerInterceptingCall,
  type ServerInterceptingCallInterface,
  type ServerInterceptor,
  type StatusObject,
} from "@grpc/grpc-js";
import { ToolyardError } from "@toolyard/errors";
import type { Caller } from "@toolyard/rpc";
import type { GatewaySettings } from "../settings.ts";
import { type Account, type RequestMemory, STALL_MS, UNCOUNTED_BYTES } from "./request-memory.ts";

/** gRPC does not tell how far a message has come, so a slow line gets longer than over HTTP. */
const TRANSFER_MS = 4 * STALL_MS;

/** The library offers no way to lower one RPC's limit, or to drop what it has yet to send. */
interface RpcInternals {
  maxReceiveMessageSize: number;
  decoder: { maxReadMessageLength: number };
  stream: { destroy(): void };
}

/** What a method's handler is given in place of a decoded message. */
export interface AdmittedRpc {
  caller: Caller;
  account: Account;
  message: Buffer;
}

interface Admission {
  /** RPCs of other services, such as health, need no key. */
  service: string;
  authenticate(metadata: Metadata): Promise<Caller>;
  explain(thrown: unknown): StatusObject;
}

export function admitRpcs(
  { memory, settings }: { memory: RequestMemory; settings: GatewaySettings },
  admission: Admission,
): ServerInterceptor {
  return ({ path }, rpc) => {
    if (!path.startsWith(`/${admission.service}/`)) return withSmallMessages(rpc);
    const ended = new AbortController();
    const resources = new DisposableStack();
    const refuse = (thrown: unknown): void => rpc.sendStatus(admission.explain(thrown));
    let admitted: Omit<AdmittedRpc, "message">;
    let arriving: Disposable | undefined;
    let transferTimer: NodeJS.Timeout | undefined;
    resources.defer(() => clearInterval(transferTimer));

    function cutOffIfStalled(): void {
      if (ended.signal.aborted) return;
      transferTimer = setInterval(() => {
        if (admitted.account.isInTheWay()) (rpc as unknown as RpcInternals).stream.destroy();
      }, TRANSFER_MS);
    }

    async function admit(metadata: Metadata): Promise<void> {
      const caller = await admission.authenticate(metadata);
      const account = memory.open(caller.id, ended.signal);
      admitted = { caller, account: resources.use(account) };
      arriving = await account.reserve("arriving", settings.TOOLYARD_MAX_REQUEST_BYTES);
      cutOffIfStalled();
    }

    async function receive(message: Buffer): Promise<AdmittedRpc> {
      await admitted.account.reserve("bodies", message.length);
      return { ...admitted, message };
    }

    const intercepted = new ServerInterceptingCall(rpc, {
      start: (start) =>
        start({
          onReceiveMetadata: (metadata, next) => void admit(metadata).then(() => next(metadata), refuse),
          onReceiveMessage(message: Buffer, next) {
            clearInterval(transferTimer);
            receive(message)
              .finally(() => arriving?.[Symbol.dispose]())
              .then(next, refuse);
          },
          // The library calls this at the end of every RPC, once the answer has been sent.
          onCancel() {
            ended.abort(LEFT);
            resources.dispose();
          },
        }),
    });
    intercepted.sendMessage = (message, onSent) => {
      cutOffIfStalled();
      rpc.sendMessage(message, () => {
        clearInterval(transferTimer);
        onSent();
      });
    };
    return intercepted;
  };
}

const LEFT = new ToolyardError("conflict", "The client has left.");

/** Anyone may make these RPCs. No budget counts them, so their messages must be small. */
function withSmallMessages(rpc: ServerInterceptingCallInterface): ServerInterceptingCall {
  const inner = rpc as unknown as RpcInternals;
  inner.maxReceiveMessageSize = UNCOUNTED_BYTES;
  inner.decoder.maxReadMessageLength = UNCOUNTED_BYTES;
  return new ServerInterceptingCall(rpc);
}
