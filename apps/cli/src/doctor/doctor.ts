import { type Report, withProgress } from "../client/terminal.ts";
import type { CommonOptions } from "../commands/client-command.ts";
import { checkApi } from "./api-checks.ts";
import { check, type Finding } from "./check.ts";
import { checkServers } from "./server-checks.ts";

const STATUS_WIDTH = 9;
const NAME_WIDTH = 15;

export async function doctor(options: CommonOptions & { remote?: boolean }): Promise<Report> {
  const local = options.remote ? [] : [check("Sandbox", tryLocalSandbox), checkServers(process.env)];
  const findings = (await withProgress("Checking", () => Promise.all([...local, checkApi(options)]))).flat();
  const ok = findings.every(({ status }) => status !== "failed");
  return { json: { ok, checks: findings }, text: findings.map(describe).join("\n"), exitCode: ok ? 0 : 1 };
}

async function tryLocalSandbox(): Promise<string> {
  const [{ trySandbox }, { createLogger }] = await Promise.all([
    import("@toolyard/execution"),
    import("@toolyard/logging"),
  ]);
  await trySandbox(process.env, createLogger("silent"));
  return "a job on this machine proved that it is confined";
}

function describe({ name, status, detail }: Finding): string {
  const indented = detail.replaceAll("\n", `\n${" ".repeat(STATUS_WIDTH + NAME_WIDTH)}`);
  return (status === "failed" ? "FAILED" : status).padEnd(STATUS_WIDTH) + name.padEnd(NAME_WIDTH) + indented;
}
