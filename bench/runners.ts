import { execFile } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { plainPython } from "../tests/support/plain-python.ts";
import type { Stack } from "../tests/support/stack.ts";
import { postJson } from "./http.ts";

/** Runs Python source and gives what it printed. */
export type Runner = (code: string) => Promise<string>;

export function toolServer({ urls, adminKey }: Stack): Runner {
  return async (code) => {
    const messages = [{ role: "user", content: `\`\`\`python\n${code}\n\`\`\`` }];
    const answer = await postJson<{ choices: [{ message: { content: string } }] }>(
      `${urls.tool}/v1/chat/completions`,
      adminKey,
      { model: "toolyard", messages, use_agent_tool: true },
    );
    return answer.choices[0].message.content;
  };
}

/** The same Python and packages, with bytecode and font caches ready, and no HTTP or isolation to pay for. */
export async function newProcess(folder: string): Promise<Runner> {
  const { program, env } = await plainPython();
  return async (code) => {
    writeFileSync(join(folder, "main.py"), code);
    return (await promisify(execFile)(program, ["main.py"], { cwd: folder, env: { ...env, HOME: folder } })).stdout;
  };
}
