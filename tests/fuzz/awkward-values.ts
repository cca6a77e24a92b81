import type { api } from "../support/api.ts";
import type { StoredIds } from "../support/one-of-each.ts";
import { SECRETS, TOOLS } from "../support/tools.ts";

/** As JSON text. They fit most schemas, but mean something to MongoDB, NATS, gRPC, Python or JavaScript. */
const TEXTS = ['"a\\u0000b"', '"a\\ud800"', '"$a.b *>"', '"__proto__"', '"constructor"', '""'];
const NUMBERS = ["1e-9", "2147483648", "9007199254740991", "1e999"];
const OBJECTS = [...TEXTS.map((text) => `{${text}:${text}}`), `${'{"a":'.repeat(5000)}1${"}".repeat(5000)}`];
const HOLE = "<hole>";

function goodRequests({ typedTool, agent, file }: StoredIds, name: string) {
  const tool_refs = [{ attachment_id: "a", tool_id: typedTool, version: 1, argument_overrides: {} }];
  const draft = { description: "a", code_src: "a", argument_defaults: {}, secret_aliases: {}, allowed_callers: ["a"] };
  const job = { id: name, label: "a", stdin: "a", timeout_seconds: 5, files: [file] };
  return {
    "/v1/keys": { name, workspace: "awkward", owner: "a", scopes: ["chat"], expires_at: 4e9 },
    [SECRETS]: { name: name.toUpperCase(), kind: "secret", value: "fake-value", description: "a" },
    [TOOLS]: { name, tool_type: "code", ...draft },
    [`${TOOLS}/${typedTool}/invoke`]: { version: 1, arguments: { name } },
    "/v1/agents": { name, system_prompt: "a", models: {}, template_defaults: {}, tool_refs },
    [`/v1/agents/${agent}/calls`]: { arguments: { who: "a" } },
    "/v1/executions": { ...job, blocks: [{ language: "bash", code: "true", filename: "a.sh" }] },
    "/v1/executions/cancel": { label: "a" },
    "/v1/containers": { name, expires_after: { anchor: "last_active_at", minutes: 0.01 }, file_ids: [file] },
    "/v1/prompt-checks": { name, system_prompt: "a" },
  };
}

/** The place of each part of a value, and what to try there. */
function* trialsIn(value: unknown, place: string[] = []): Generator<[string[], string]> {
  const awkward = { string: TEXTS, number: NUMBERS, object: OBJECTS }[typeof value];
  for (const text of awkward) yield [place, text];
  if (typeof value === "object") for (const name in value) yield* trialsIn(value[name], [...place, name]);
}

function withHole(value, [name, ...rest]: string[]) {
  return name === undefined ? HOLE : Object.assign(structuredClone(value), { [name]: withHole(value[name], rest) });
}

/** Random requests seldom get past validation. These are good but for one value. Gives those that failed. */
export async function sendAwkwardValues(http: ReturnType<typeof api>, ids: StoredIds, signal: AbortSignal) {
  const failed: string[] = [];
  let count = 0;
  for (const [path, good] of Object.entries(goodRequests(ids, "good"))) {
    const { status, body } = await http.post(path, good);
    if (status >= 300) failed.push(`POST ${path} refuses the good request: ${body.detail}`);
    for (const [place, text] of trialsIn(good)) {
      if (signal.aborted) return failed;
      const request = withHole(goodRequests(ids, `awkward_${count++}`)[path], place);
      const answer = await http.post(path, JSON.stringify(request).split(`"${HOLE}"`).join(text));
      if (answer.status === 500) failed.push(`POST ${path} gave 500 for ${place.join(".")} = ${text.slice(0, 40)}`);
    }
    // What was stored must be fit to show.
    if ((await http.get(path)).status === 500) failed.push(`GET ${path} gave 500 afterwards`);
  }
  return failed;
}
