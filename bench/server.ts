import type { Stack } from "../tests/support/stack.ts";
import { postJson } from "./http.ts";

export const TOOLYARD = "Toolyard";

/** Runs Python source and gives what it printed. Fields are added to the request. */
export type Runner = (code: string, fields?: object) => Promise<string>;

/** Toolyard or a peer, as the client sees it. */
export interface Server {
  name: string;
  /** All of its processes are beneath this one. */
  pid: number;
  run: Runner;
  /** Why it cannot work on this machine. */
  failure?: string;
}

export interface Completion {
  choices: [{ message: { content: string } }];
  usage: { file_ids_names: object[] };
}

export const fenced = (code: string, language = "python"): string => `\`\`\`${language}\n${code}\n\`\`\``;

export function toolRequest(content: string, fields: object = {}): object {
  return { model: "toolyard", messages: [{ role: "user", content }], use_agent_tool: true, ...fields };
}

export function complete({ urls, adminKey }: Stack, message: string, fields?: object): Promise<Completion> {
  return postJson(`${urls.tool}/v1/chat/completions`, adminKey, toolRequest(message, fields));
}

export async function outputOf(stack: Stack, message: string, fields?: object): Promise<string> {
  return (await complete(stack, message, fields)).choices[0].message.content;
}

export function toolServer(stack: Stack): Server {
  return { name: TOOLYARD, pid: stack.pid, run: (code, fields) => outputOf(stack, fenced(code), fields) };
}
