import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, rename, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { setUp } from "../../scripts/set-up/launch.js";
import { ensureRuntime } from "../../scripts/set-up/runtime.js";
import { until } from "../support/until.ts";

/** A CPU reads a long prompt for minutes, and says nothing meanwhile. */
const PATIENCE_SECONDS = 600;

/** Small models repeat themselves, and the request that improves a tool's prompt sets no limit of its own. */
const LIMITS = ["--n-predict", "512", "--ctx-size", "8192", "--parallel", "1"];

const cache = join((await setUp()).TOOLYARD_CACHE, "real-model");

/** A URL is downloaded once, into the cache. */
export async function findModel(source: string) {
  if (!/^https?:\/\//.test(source)) {
    const path = resolve(process.env.INIT_CWD ?? "", source);
    if (!existsSync(path)) throw new Error(`There is no file ${path}`);
    return path;
  }
  const digest = createHash("sha256").update(source).digest("hex").slice(0, 12);
  const path = join(cache, `model-${digest}`, basename(new URL(source).pathname));
  if (existsSync(path)) return path;
  console.error(`Downloading the model to ${path}...`);
  const response = await fetch(source);
  if (!response.ok) throw new Error(`The download failed with HTTP ${response.status}`);
  await mkdir(dirname(path), { recursive: true });
  const part = `${path}.${process.pid}.part`;
  try {
    await writeFile(part, response.body);
    await rename(part, path);
  } finally {
    await rm(part, { force: true });
  }
  return path;
}

/** Serves a GGUF file on a free loopback port, for `await using`. */
export async function startLlamaServer(model: string, options: string[]) {
  const program = join(await ensureRuntime(join(import.meta.dirname, "llama.yml"), cache), "bin/llama-server");
  const key = randomUUID();
  const args = ["--model", model, "--host", "127.0.0.1", "--port", "0", "--jinja", ...LIMITS, ...options];
  const child = spawn("setpriv", ["--pdeathsig", "KILL", program, ...args], {
    env: { ...process.env, LLAMA_API_KEY: key },
    stdio: ["ignore", "ignore", "pipe"],
  });
  const exited = once(child, "close");
  await using starting = new AsyncDisposableStack();
  starting.defer(async () => {
    child.kill("SIGKILL");
    await exited;
  });
  let log = "";
  child.stderr.setEncoding("utf8").on("data", (text) => {
    log += text;
  });
  const listening = () => log.match(/listening on (http:\S+)\n/)?.[1];
  await until(() => listening() || child.stderr.closed, { timeoutMs: PATIENCE_SECONDS * 1000 });
  const url = listening();
  if (!url) throw new Error(`llama-server did not start:\n${log.slice(-2000)}`);

  const props = await (await fetch(`${url}/props`, { headers: { authorization: `Bearer ${key}` } })).json();
  const running = starting.move();
  return {
    /** Otherwise llama.cpp drops the functions of a request, without an error. */
    showsFunctions: Boolean(props.chat_template_caps?.supports_tools),
    settings: {
      TOOLYARD_LLM_BASE_URL: `${url}/v1`,
      TOOLYARD_LLM_API_KEY: key,
      TOOLYARD_LLM_TIMEOUT_SECONDS: String(PATIENCE_SECONDS),
    },
    [Symbol.asyncDispose]: () => running.disposeAsync(),
  };
}
