/** The agent service's one method. */

import type { MethodDefinition } from "@grpc/grpc-js";
import { type SettingsOf, type TlsOptions, tlsOptions, tlsSettings } from "@toolyard/settings";
import { z } from "zod";
import { RpcChannel } from "./client.ts";
import { chat } from "./contracts/chat.ts";
import { loadContract } from "./definitions.ts";
import { serviceTokenSettings } from "./registry.ts";
import type { RpcServer, StreamHandler } from "./server.ts";

type ChatRequest = z.output<typeof chat.methods.Chat.request>;
type ChatResponse = z.output<typeof chat.methods.Chat.response>;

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
  chat(request: ChatRequest, signal: AbortSignal): AsyncIterable<ChatResponse>;
}

export function connectToChat(settings: SettingsOf<typeof chatClientSettings>): ChatClient {
  const { TOOLYARD_AGENT_SERVICE_ADDRESS: address, TOOLYARD_AGENT_TOKEN: token } = settings;
  const channel = new RpcChannel("agent service", address, token, chatTls(settings));
  const method = loadContract(chat).Chat as MethodDefinition<unknown, ChatResponse>;
  return {
    chat: (request, signal) => channel.stream(method, request, signal),
    [Symbol.dispose]: () => channel[Symbol.dispose](),
  };
}

export function serveChat(server: RpcServer, handler: StreamHandler<ChatRequest, ChatResponse>): void {
  server.addStream(chat, "Chat", handler);
}
