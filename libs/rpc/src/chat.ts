/** The agent service's one call. */
import { type SettingsOf, type TlsOptions, tlsOptions, tlsSettings } from "@toolyard/settings";
import { z } from "zod";
import { RpcChannel } from "./client.ts";
import type { Caller } from "./contracts/fields.ts";
import { serviceTokenSettings } from "./registry.ts";
import type { RpcServer, StreamHandler } from "./server.ts";

const SERVICE = "toolyard.agent.v1.ChatService";

export interface ChatCall {
  caller: Caller;
  json: string;
}

export const chatSettings = {
  TOOLYARD_AGENT_TOKEN: serviceTokenSettings.TOOLYARD_AGENT_TOKEN,
  TOOLYARD_AGENT_SERVICE_TLS: z.stringbool().default(false).describe("The agent service's gRPC uses TLS"),
  ...tlsSettings,
};

export const chatClientSettings = {
  TOOLYARD_AGENT_SERVICE_ADDRESS: z.string().describe("The agent service's gRPC address, as host:port"),
  ...chatSettings,
};

export function chatTls(settings: SettingsOf<typeof chatSettings>): TlsOptions | undefined {
  return settings.TOOLYARD_AGENT_SERVICE_TLS ? tlsOptions(settings) : undefined;
}

export interface ChatClient extends Disposable {
  chat(call: ChatCall, signal: AbortSignal): AsyncIterable<{ json: string }>;
}

export function connectToChat(settings: SettingsOf<typeof chatClientSettings>): ChatClient {
  const { TOOLYARD_AGENT_SERVICE_ADDRESS: address, TOOLYARD_AGENT_TOKEN: token } = settings;
  const channel = new RpcChannel("agent service", address, token, chatTls(settings));
  return {
    chat: (call, signal) => channel.stream(SERVICE, "Chat", call, signal),
    [Symbol.dispose]: () => channel[Symbol.dispose](),
  };
}

export function serveChat(server: RpcServer, handler: StreamHandler<ChatCall, { json: string }>): void {
  server.addStream(SERVICE, "Chat", handler);
}
