import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { setFlagsFromString } from "node:v8";
import { type Api, createApi, DEFAULT_URL, ToolyardApiError } from "@toolyard/client";
import type { CommonOptions } from "../commands/client-command.ts";
import { ADMIN_KEY_FILE, dataFolderPath } from "../data-folder.ts";

const LOOPBACK_HOST = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/;

interface Key {
  value: string;
  /** The variable or file that it came from. */
  place: string;
}

/** The API, with the user's key. Its failures name their cause and cure. */
export async function connect(options: CommonOptions, signal?: AbortSignal): Promise<Api> {
  const url = serverUrl(options);
  return apiAt(url, await findKey(url), signal);
}

export function serverUrl({ url }: CommonOptions): URL {
  const parsed = URL.parse(url || DEFAULT_URL);
  if (parsed && /^https?:$/.test(parsed.protocol) && !parsed.username && !parsed.password) return parsed;
  throw new Error(`--url or TOOLYARD_URL must be like ${DEFAULT_URL}, without a user or password.`);
}

async function findKey(url: URL): Promise<Key> {
  const value = process.env.TOOLYARD_KEY?.trim();
  // fetch would refuse it too, but would quote it.
  if (value && /[^ -~]/.test(value)) throw new Error("TOOLYARD_KEY must be one line of ASCII.");
  if (value) return { value, place: "TOOLYARD_KEY" };
  if (!LOOPBACK_HOST.test(url.hostname))
    throw new Error(`Set TOOLYARD_KEY to a key for ${url.origin}. The local admin key is sent only to this machine.`);
  const place = join(dataFolderPath(process.env), ADMIN_KEY_FILE);
  const saved = await readFile(place, "utf8").catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(
      `No key: ${place} cannot be read (${code}). Set TOOLYARD_KEY, or start Toolyard with \`toolyard up\`.`,
    );
  });
  return { value: saved.trim(), place };
}

export function apiAt(url: URL, key?: Key, signal?: AbortSignal): Api {
  async function explainedFetch(request: Request): Promise<Response> {
    const response = await fetch(request, { signal: signal ?? null }).catch((error: Error) => {
      throw new Error(whyUnreachable(url, error), { cause: error });
    });
    if (response.status === 401 && key) {
      const { detail = "" } = (await response.json().catch(() => ({}))) as { detail?: string };
      throw new Error(`${url.origin} refused the key in ${key.place}. Set TOOLYARD_KEY to one of its keys. ${detail}`);
    }
    if (response.status < 500 && response.headers.get("content-type")?.startsWith("text/html"))
      throw new Error(`${url.href} answers with a web page, not with Toolyard's API. Check --url or TOOLYARD_URL.`);
    return response;
  }
  const api = createApi({ baseUrl: url.origin + url.pathname, ...(key && { key: key.value }), fetch: explainedFetch });
  api.use({ onRequest: ({ params }) => refuseVanishingNames(Object.values(params.path ?? {})) });
  // fetch parses HTTP in WebAssembly, and Node would not exit until V8 had optimized that, which outlasts a short job.
  // This comes after fetch's code has loaded, because a changed flag voids the caches of compiled code.
  setFlagsFromString("--no-wasm-dynamic-tiering --no-wasm-tier-up");
  return api;
}

/** These drop out of a URL, which then names another route. An unset shell variable gives the empty one. */
function refuseVanishingNames(names: unknown[]): void {
  const name = names.find((it) => it === "" || it === "." || it === "..");
  if (name !== undefined) throw new Error(`"${name}" is not a name or an id.`);
}

function whyUnreachable(url: URL, error: Error): string {
  const { code, message } = (error.cause ?? error) as NodeJS.ErrnoException;
  return code === "ECONNREFUSED"
    ? `Toolyard is not running at ${url.origin}. Start it with \`toolyard up\`, or set --url or TOOLYARD_URL.`
    : `No answer from ${url.origin} (${message || code}). Check the server, and --url or TOOLYARD_URL.`;
}

/** For `catch`: this HTTP status gives undefined, and any other failure stays one. */
export function allowStatus(status: number): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof ToolyardApiError && error.status === status)) throw error;
  };
}
