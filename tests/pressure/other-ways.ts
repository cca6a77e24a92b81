/** Requests that no schema suggests: other protocols, texts with a syntax of their own, and many clients at once. */
import { execFile } from "node:child_process";
import { once } from "node:events";
import { setTimeout } from "node:timers/promises";
import { parseEnv, promisify } from "node:util";
import { connect } from "@nats-io/transport-node";
import { loadPublicProtos } from "@toolyard/rpc";
import { KiB, MiB } from "@toolyard/settings";
import {
  api,
  fenced,
  fileForm,
  newAuthor,
  type Stack,
  TOOLS,
  TOOLYARD,
  toolRequest,
  typedSource,
  until,
  upload,
  zipOf,
} from "../support/index.ts";
import { rawGrpcCall, rawRequest, repeated } from "../support/pressure.ts";
import { FULL, manyKeys, type Trial } from "./routes.ts";

type Author = Awaited<ReturnType<typeof newAuthor>>;

const shell = (code: string, fields = {}) => ({ blocks: [{ language: "sh", code }], ...fields });
const statusOf = async (answer) => (await answer).status;
const times = <T>(count: number, act: (index: number) => Promise<T>) =>
  Promise.all(Array.from({ length: count }, (_, index) => act(index)));
const fullOf = (filler: string) => filler.repeat(FULL / (JSON.stringify(filler).length - 2));

/** Just under the 4 MiB that a tool takes, and the most that is parsed at all. */
const ARGUMENTS = {
  zeros: () => `{"items":[${repeated("0", 2e6)}]}`,
  objects: () => `{"items":[${repeated("{}", 1.39e6)}]}`,
  "exact numbers": () => `{"items":[${repeated("1.0", 1e6)}]}`,
  keys: () => `{"items":${manyKeys(450_000)}}`,
  "too many keys": () => manyKeys(1e6),
  "too many exact numbers": () => `{"items":[${repeated("1.0", 2e6)}]}`,
};

export async function* otherTrials(stack: Stack): AsyncGenerator<Trial> {
  const authors = await times(4, () => newAuthor({ stack }));
  const [author] = authors;
  const source = typedSource({ input: "items: Any = ''", body: "return Output(value=len(input.items))" });
  const { name: tool } = await author.published(source);
  yield* messageTrials(stack, author);
  for (const [name, text] of Object.entries(ARGUMENTS))
    yield [`arguments, ${name}`, () => statusOf(author.post(`${TOOLS}/${tool}/invoke`, `{"arguments":${text()}}`))];
  yield* grpcTrials(stack, author, tool);
  yield* mcpTrials(stack, author, tool);
  yield* natsTrials(stack, author);
  yield* crowdTrials(stack, authors, tool);
}

function* messageTrials({ urls }: Stack, { key }: Author): Generator<Trial> {
  const send = (message: string) => statusOf(api(key, urls.tool).post("/v1/chat/completions", toolRequest(message)));
  for (const filler of ["\n", "- \n", "- ", `${">".repeat(32)}\n`, "```\n", "`", "1. a\r"])
    yield [`message, prose of ${JSON.stringify(filler)}`, () => send(`${fullOf(filler)}\n${fenced("true", "sh")}`)];
  // A syntax error keeps Python from compiling millions of imports, which is the job's own memory.
  for (const filler of ["\n", " ", "#\n", "# tool:\n", "/*", "import a\n", "import a,", ";", "from a import ("])
    for (const language of ["python", ""])
      yield [
        `message, "${language}" code of ${JSON.stringify(filler)}`,
        () => send(fenced(`${filler.includes("import") ? "?\n" : ""}${fullOf(filler)}\n?`, language)),
      ];
}

function* grpcTrials({ urls }: Stack, { key }: Author, tool: string): Generator<Trial> {
  const { Run } = loadPublicProtos()["toolyard.jobs.v1.JobService"];
  const send = async (message: Buffer, as = key) =>
    `gRPC ${(await rawGrpcCall(urls.grpc, as, Run.path, message)).code}`;
  for (const [name, tag] of Object.entries({ blocks: 0x22, files: 0x32, cases: 0x6a, groups: 0x7b }))
    yield [`gRPC, eight million ${name}`, () => send(Buffer.alloc(FULL, Buffer.from([tag, 0])))];
  const large = () => Run.requestSerialize(shell("true", { stdin: "a".repeat(FULL) }));
  yield ["gRPC, the largest job", () => send(large())];
  for (const [name, text] of Object.entries({ ...ARGUMENTS, levels: () => "[".repeat(FULL) }))
    yield [`gRPC, arguments, ${name}`, () => send(Run.requestSerialize({ call: { tool, arguments_json: text() } }))];
  for (const [who, as] of Object.entries({ "one key": key, strangers: "wrong" }))
    yield [`gRPC, 24 of the largest from ${who}`, (message = large()) => times(24, () => send(message, as))];
}

function* mcpTrials(stack: Stack, author: Author, tool: string): Generator<Trial> {
  const headers = { accept: "application/json, text/event-stream" };
  const send = (body: string) => statusOf(author.post("/mcp", body, { headers }));
  const message = (method: string, params: string, id = 1) =>
    `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${params}}`;
  const batch = (count: number, method: string, params: string) =>
    `[${Array.from({ length: count }, (_, id) => message(method, params, id))}]`;
  for (const [name, text] of Object.entries(ARGUMENTS))
    yield [`MCP, arguments, ${name}`, () => send(message("tools/call", `{"name":"${tool}","arguments":${text()}}`))];
  const files = () => `{"name":"run_code","arguments":{"code":"","files":[${repeated("{}", 2e6)}]}}`;
  yield ["MCP, two million files", () => send(message("tools/call", files()))];
  const icons = () => `{"clientInfo":{"icons":[${repeated("{}", 240_000)}]}}`;
  yield ["MCP, 240,000 icons", () => send(message("initialize", icons()))];
  yield ["MCP, a batch of 240,000 objects", () => send(`[${repeated("{}", 240_000)}]`)];
  yield ["MCP, a batch of 20,000 lists", () => send(batch(20_000, "tools/list", "{}"))];
  yield [
    "MCP, the largest file, read 100 times in a batch and 12 times at once",
    async () => {
      const id = await upload("a.txt", Buffer.alloc(16 * MiB, 1), { stack, key: author.key });
      const read = `{"uri":"toolyard://files/${id}"}`;
      return [
        await send(batch(100, "resources/read", read)),
        await times(12, () => send(message("resources/read", read))),
      ];
    },
  ];
}

function* natsTrials({ home }: Stack, author: Author): Generator<Trial> {
  const jobs = {
    "empty blocks": () => `"blocks":[${repeated("{}", 340_000)}]`,
    "blocks with an unknown key": () => `"blocks":[${repeated('{"language":"","code":"","a":1}', 32_000)}]`,
    "bad variables": () => `"trial":{"variables":${manyKeys(110_000)}}`,
    levels: () => `"call":{"tool":"a","arguments":{"a":${"[".repeat(5e5)}1.0${"]".repeat(5e5)}}}`,
  };
  for (const [index, [name, fields]] of Object.entries(jobs).entries()) {
    async function publish() {
      const command = [...TOOLYARD.slice(1), "nats-user", author.workspace, author.id];
      const { stdout } = await promisify(execFile)("node", command, { env: { ...process.env, TOOLYARD_HOME: home } });
      const { NATS_URL: servers, NATS_USER: user, NATS_PASSWORD: pass, JOBS_SUBJECT } = parseEnv(stdout);
      await using nats = await until(() => connect({ servers, user, pass }).catch(() => {}));
      const events = nats.subscribe(`toolyard.events.${author.workspace}.*.completed`, { max: 16 });
      await times(16, (count) =>
        nats.request(JOBS_SUBJECT, `{"id":"n${index}-${count}",${fields()}}`, { timeout: 3e4 }),
      );
      return await Array.fromAsync(events, (event) => event.json().status);
    }
    yield [`NATS, 16 jobs of ${name}`, publish];
  }
}

function* crowdTrials({ urls }: Stack, authors: Author[], tool: string): Generator<Trial> {
  const [author] = authors;
  const by = (index: number) => authors[index % authors.length];
  const largest = () => JSON.stringify(shell("true", { stdin: "a".repeat(FULL) }));
  yield [
    "crowd, 32 of the largest jobs from four keys",
    (job = largest()) => times(32, (index) => statusOf(by(index).post("/v1/executions?wait=120", job))),
  ];
  yield [
    "crowd, 12 calls with a million objects",
    (body = `{"arguments":${ARGUMENTS.objects()}}`) =>
      times(12, () => statusOf(author.post(`${TOOLS}/${tool}/invoke`, body))),
  ];
  yield [
    "crowd, 32 files of 32 MiB from four keys",
    (form = fileForm("a", Buffer.alloc(32 * MiB), { purpose: "user_data" })) =>
      times(32, (index) => statusOf(by(index).post("/v1/files", form))),
  ];
  yield [
    "crowd, 8 small ZIPs that unpack to 199 MiB",
    (zip = zipOf({ "big.py": "def big(): pass", data: Buffer.alloc(199 * MiB) })) =>
      times(8, (index) => statusOf(author.upload("big.zip", zip, { replace: "true", description: `${index}` }))),
  ];

  /** Stuck clients do nothing that could be waited for, so they are simply left for a while. */
  async function leaveStuck(count: number, open: (index: number) => ReturnType<typeof rawRequest>) {
    using sockets = new DisposableStack();
    for (const socket of await times(count, open)) sockets.use(socket);
    await setTimeout(6000);
    return "left";
  }
  const unfinished = ["content-type: application/json", `content-length: ${16 * MiB}`];
  yield [
    "crowd, 100 bodies that stop short",
    (body = Buffer.alloc(FULL, " ")) =>
      leaveStuck(100, async (index) => {
        const socket = await rawRequest(urls.agent, by(index).key, "POST /v1/executions", unfinished);
        socket.write(body);
        return socket;
      }),
  ];
  const print = `head -c ${4 * MiB - KiB} /dev/zero | tr '\\0' '\\1'`;
  for (const [state, job] of Object.entries({
    ended: shell(print),
    running: shell(`${print}; sleep 4`),
    private: shell(`sleep 2; ${print}`, { store: false }),
  }))
    for (const path of ["/events", "?wait=60"])
      yield [
        `crowd, 300 readers of ${path} who never read, of a job that is ${state}`,
        async () => {
          const { id } = (await author.post(`/v1/executions?wait=${state === "ended" ? 60 : 0.5}`, job)).body;
          return leaveStuck(300, () => rawRequest(urls.agent, author.key, `GET /v1/executions/${id}${path}`));
        },
      ];
  yield [
    "crowd, a reader who waits behind stuck ones of its own key",
    async () => {
      const { id } = (await author.post("/v1/executions?wait=60", shell(print))).body;
      using stuck = await rawRequest(urls.agent, author.key, `GET /v1/executions/${id}`);
      await once(stuck, "readable");
      return await statusOf(author.get(`/v1/executions/${id}`));
    },
  ];
  yield [
    "crowd, chats with an agent whose prompt names a long variable 50,000 times",
    async () => {
      const agent = {
        name: "echo",
        system_prompt: "{{a}}".repeat(50_000),
        template_defaults: { a: "a".repeat(10_000) },
      };
      const { id: agent_id } = (await author.post("/v1/agents", agent)).body;
      const chat = { use_agent: true, agent_id, messages: [{ role: "user", content: "Hello" }] };
      return times(4, () => statusOf(author.post("/v1/chat/completions", chat)));
    },
  ];
}
