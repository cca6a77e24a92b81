import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { parseAllDocuments } from "yaml";
import { ROOT, setUp } from "../../scripts/set-up/launch.js";
import { ensureRuntime } from "../../scripts/set-up/runtime.js";
import { temporaryFolder } from "../support/index.ts";

export const CHART = "deploy/helm/toolyard";

const { TOOLYARD_CACHE } = await setUp();
const tools = await ensureRuntime(join(import.meta.dirname, "deploy-tools.yml"), join(TOOLYARD_CACHE, "deploy-tools"));

async function runTool(program: string, args: string[], variables = {}) {
  await using home = await temporaryFolder();
  const env = { HOME: home.path, ...variables };
  return (await promisify(execFile)(join(tools, "bin", program), args, { cwd: ROOT, env })).stdout;
}

/** A password that differs for each name. It is all digits, which a careless configuration takes for a number. */
export function passwordOf(name: string) {
  return BigInt(`0x${createHash("sha256").update(name).digest("hex")}`).toString();
}

export async function renderCompose(variables: Record<string, string>) {
  const args = ["--env-file", "/dev/null", "--file", "docker-compose.yml", "config", "--format", "json"];
  return JSON.parse(await runTool("docker-compose", args, variables));
}

export async function helm(args: string[], values = {}) {
  await using folder = await temporaryFolder();
  const file = join(folder.path, "values.json");
  await writeFile(file, JSON.stringify({ image: "toolyard:test", ...values }));
  return await runTool("helm", [...args, CHART, "--values", file]);
}

export async function renderChart(values = {}) {
  const objects = parseAllDocuments(await helm(["template", "yard"], values)).map((document) => document.toJS());
  const all = (kind: string) => objects.filter((object) => object?.kind === kind);
  return {
    all,
    one: (kind: string, name: string) => all(kind).find(({ metadata }) => metadata.name === `yard-${name}`),
  };
}

/** A Deployment's container, with the variables that it would get from this Secret. */
export function podOf(deployment, secret: Record<string, string>) {
  const pod = deployment.spec.template.spec;
  const [container] = pod.containers;
  const variables = container.env.map(({ name, value, valueFrom }) => {
    if (!valueFrom) return [name, value];
    const { key, optional } = valueFrom.secretKeyRef;
    if (!optional && !(key in secret)) throw new Error(`The Secret has no ${key}`);
    return [name, secret[key] ?? ""];
  });
  return { pod, container, service: container.args[1], environment: Object.fromEntries(variables) };
}
