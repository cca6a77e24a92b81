import { type SettingsOf, type TlsOptions, tlsOptions, tlsSettings } from "@toolyard/settings";
import { z } from "zod";
import { RpcChannel } from "./client.ts";
import type { ClientOf, Contract, HandlersOf } from "./contract.ts";
import { registryContracts } from "./contracts/index.ts";
import type { Peer, RpcServer } from "./server.ts";

const token = (service: string): z.ZodString =>
  z.string().min(16).describe(`The password of ${service}'s requests to the registry`);

/** The registry has them all, and each service its own. */
export const serviceTokenSettings = {
  TOOLYARD_GATEWAY_TOKEN: token("the gateway"),
  TOOLYARD_EXECUTION_TOKEN: token("an executor"),
  TOOLYARD_PROMPT_GENERATION_TOKEN: token("prompt generation"),
  TOOLYARD_AGENT_TOKEN: token("the agent service").describe("The password of requests to and from the agent service"),
};

/** Only executors get the values of secrets, and they can change nothing but containers. */
export function registryPeers(tokens: SettingsOf<typeof serviceTokenSettings>): Peer[] {
  return [
    {
      token: tokens.TOOLYARD_GATEWAY_TOKEN,
      methods: /^(?!ToolRunService\/OpenTool|ConversationService\/AddEntries|PromptDraftService\/(?:Start|Finish))/,
    },
    {
      token: tokens.TOOLYARD_EXECUTION_TOKEN,
      methods: /^(?:ToolRunService\/|FileService\/GetFiles$|ContainerService\/(?:Claim|Renew|Change))/,
    },
    { token: tokens.TOOLYARD_PROMPT_GENERATION_TOKEN, methods: /^PromptDraftService\/(?:Start|Finish)/ },
    {
      token: tokens.TOOLYARD_AGENT_TOKEN,
      methods:
        /\/(?:GetAgent|GetContainer|GetConversation|AddEntries|GetFiles|ResolveTool|ListLiveTools|FindCaller|(?:Get|Create|Update|Delete|Build|Test)Tool|UploadTools)$/,
    },
  ];
}

export const registryTlsSettings = {
  TOOLYARD_REGISTRY_TLS: z.stringbool().default(false).describe("The registry's gRPC uses TLS"),
  ...tlsSettings,
};

export function registryTls(settings: SettingsOf<typeof registryTlsSettings>): TlsOptions | undefined {
  return settings.TOOLYARD_REGISTRY_TLS ? tlsOptions(settings) : undefined;
}

export const registryClientSettings = {
  TOOLYARD_REGISTRY_ADDRESS: z.string().describe("The registry's gRPC address, as host:port"),
  ...registryTlsSettings,
};

type Contracts = typeof registryContracts;
export type RegistryClient = { [Name in keyof Contracts]: ClientOf<Contracts[Name]> };
export type RegistryHandlers = { [Name in keyof Contracts]: HandlersOf<Contracts[Name]> };

export function connectToRegistry(
  settings: SettingsOf<typeof registryClientSettings>,
  token: string,
): RegistryClient & Disposable {
  const channel = new RpcChannel("registry", settings.TOOLYARD_REGISTRY_ADDRESS, token, registryTls(settings));
  const clients = Object.entries(registryContracts).map(([name, contract]) => [name, channel.client(contract)]);
  return { ...Object.fromEntries(clients), [Symbol.dispose]: () => channel[Symbol.dispose]() };
}

export function serveRegistry(server: RpcServer, handlers: RegistryHandlers): void {
  for (const [name, contract] of Object.entries(registryContracts)) {
    server.add(contract, handlers[name as keyof RegistryHandlers] as HandlersOf<Contract>);
  }
}
