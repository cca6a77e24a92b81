import OpenAI, { toFile } from "openai";
import { expect, test } from "vitest";
import { runs, startAgents } from "../agents/scripted-agents.ts";
import {
  connectToServers,
  download,
  fenced,
  fileForm,
  newAuthor,
  sharedStack,
  until,
  upload,
} from "../support/index.ts";

const CONTAINERS = "/v1/containers";
const LOST = "variables were lost";

async function newContainer(fields = {}) {
  const author = await newAuthor();
  const { id } = (await author.post(CONTAINERS, { name: "test", ...fields })).body;
  return {
    ...author,
    id,
    python: (code: string, options = {}) => author.run(fenced(code), { container: id, ...options }),
    shell: (code: string, options = {}) => author.run(fenced(code, "sh"), { container: id, ...options }),
    paths: async () =>
      (await author.get(`${CONTAINERS}/${id}/files?limit=100`)).body.data.map(({ path }) => path.slice(10)).sort(),
  };
}

test("OpenAI's client makes, pages through and deletes containers and their files", async () => {
  const author = await newAuthor();
  const client = new OpenAI({ baseURL: `${sharedStack().urls.tool}/v1`, apiKey: author.key });
  const original = await upload("first.txt", "1", author);
  const made = [await client.containers.create({ name: "a", file_ids: [original], memory_limit: "1g" })];
  for (const name of ["b", "b", "c", "d"]) made.push(await client.containers.create({ name }));
  const [{ id }] = made;
  expect(await client.containers.retrieve(id)).toMatchObject({
    status: "running",
    memory_limit: "1g",
    expires_after: { minutes: 20 },
  });
  const idsOf = async (pages) => (await Array.fromAsync(pages)).map((it) => it.id);
  expect(await idsOf(client.containers.list({ limit: 2 }))).toEqual(made.map((it) => it.id).reverse());
  expect(await idsOf(client.containers.list({ limit: 1, order: "asc", name: "b" }))).toEqual([made[1].id, made[2].id]);

  const { files } = client.containers;
  const sent = await files.create(id, { file: await toFile(Buffer.from("2"), "second é.txt") });
  expect(sent).toMatchObject({
    object: "container.file",
    container_id: id,
    path: "/mnt/data/second é.txt",
    bytes: 1,
    source: "user",
  });
  await files.create(id, { file_id: await upload("third.txt", "3", author) });
  await client.files.delete(original);
  await author.run(fenced("cat *.txt > all", "sh"), { container: id });
  const listed = await Array.fromAsync(files.list(id, { limit: 3 }));
  expect(listed.map(({ source }) => source)).toEqual(["assistant", "user", "user", "user"]);
  expect(await (await files.content.retrieve(listed[0].id, { container_id: id })).text()).toBe("123");
  expect(await files.retrieve(sent.id, { container_id: id })).toEqual(sent);
  await files.delete(sent.id, { container_id: id });
  await files.create(id, { file: await toFile(Buffer.from("new"), "all") });
  expect((await author.run(fenced("ls; cat all", "sh"), { container: id })).output).toBe(
    "all\nfirst.txt\nthird.txt\nnew",
  );

  await client.containers.delete(id);
  await expect(author.run(fenced("1"), { container: id })).rejects.toThrow("HTTP 404");
  await using servers = await connectToServers();
  expect(await servers.objectKeys(`containers/${author.workspace}/`)).toEqual([]);
});

test("a 100 MB CSV is loaded once, and queried in later requests", async () => {
  const box = await newContainer();
  const rows = 1_000_000;
  await box.post(
    `${CONTAINERS}/${box.id}/files`,
    fileForm("big.csv", `n,text\n${`2,${"x".repeat(97)}\n`.repeat(rows)}`),
  );
  await box.python("import os, pandas\nframe = pandas.read_csv('big.csv')\nos.remove('big.csv')");
  expect((await box.python("print(len(frame))")).output).toBe(`${rows}\n`);
  expect((await box.python("print(frame.n.sum())")).output).toBe(`${2 * rows}\n`);
  expect(await box.paths()).toEqual([]);
});

test("variables outlive errors, exits, shell blocks and forks; each job gets only its own input and files", async () => {
  const box = await newContainer();
  const first = await box.python("def fail():\n    raise ValueError(x)\nx = input()\nopen('a', 'w').close()", {
    stdin: "kept\nunread",
  });
  expect(Object.keys(first.files)).toEqual(["a"]);
  expect(await box.python("fail()")).toMatchObject({
    exitCode: 1,
    output: expect.stringMatching(/raise ValueError\(x\).*kept/s),
    files: {},
  });
  expect((await box.python("exit(3)")).exitCode).toBe(3);
  expect(Object.keys((await box.shell("mv a b; echo 'y = 2' > helper.py")).files)).toEqual(["b", "helper.py"]);
  await box.python("import os\nif os.fork(): os.wait()");
  const last = await box.python("import helper\nprint(x, helper.y, input(), open('in').read())", {
    stdin: "new",
    agent_files: [await upload("in", "put", box)],
  });
  expect(last).toMatchObject({
    output: "kept 2 new put\n",
    usage: { file_ids_names: [], container: { id: box.id, variables_lost: false } },
  });
  expect(await box.paths()).toEqual(["b", "helper.py", "in"]);
  const job = {
    container: box.id,
    separate_streams: true,
    blocks: [{ language: "py", code: "import sys; print(x, file=sys.stderr)" }],
  };
  expect((await box.post("/v1/executions?wait=30", job)).body).toMatchObject({ stdout: "", stderr: "kept\n" });
});

test("a first block that must start cold keeps its variables too", async () => {
  const box = await newContainer();
  await box.python("import sys\nwas_loaded = 'statistics' in sys.modules");
  expect((await box.python("print(was_loaded)")).output).toBe("False\n");
});

test("a timeout interrupts the block and keeps the state where it can", async () => {
  const box = await newContainer();
  await box.python("import time\nx = 1");
  const limited = { autogen_timeout: 0.5 };
  expect(await box.python("x = 2\ntime.sleep(60)", limited)).toMatchObject({
    exitCode: 124,
    output: expect.not.stringContaining(LOST),
  });
  expect((await box.shell("sleep 60", limited)).exitCode).toBe(124);
  expect((await box.python("print(x)")).output).toBe("2\n");
  const stubborn = await box.python(
    "open('a', 'w').close()\nwhile True:\n    try: time.sleep(60)\n    except BaseException: pass",
    limited,
  );
  expect(stubborn).toMatchObject({
    exitCode: 124,
    output: expect.stringContaining(LOST),
    usage: { container: { variables_lost: true } },
  });
  expect((await box.python("import os\nprint(os.listdir(), 'x' in dir())")).output).toBe("['a'] False\n");
});

test("past its memory limit a container loses its variables, and goes on", async () => {
  const box = await newContainer({ memory_limit: "1g" });
  await box.python("x = 1");
  expect((await box.python("x = b'1' * 1500 * 2**20")).output).toMatch(/memory limit of 1 GiB.*variables were lost/s);
  expect((await box.python("1 / 0")).usage.blocks[0].limit_hit).toBeNull();
  expect((await box.post(CONTAINERS, { name: "large", memory_limit: "64g" })).body.detail).toContain("limit of 2 GiB");
});

test("a tool's block shares the files, and leaves no secret behind", async () => {
  const box = await newContainer();
  await box.addSecret("TOKEN", "hidden-value");
  const source =
    "import os\ndef spill():\n    for path in ('leak', '/tmp/leak'): open(path, 'w').write(os.environ['TOKEN'])\n    open('out', 'w').write(open('in').read())";
  await box.upload("spill.py", source, { declared_secrets: "TOKEN" });
  await box.python("x = 1\nopen('in', 'w').write('plain')");
  const spilled = await box.python("# tool: spill\nfrom spill import spill\nspill()\nprint('x' in dir())");
  expect(spilled.output).toMatch(/^False.*holds a secret/s);
  expect((await download(spilled.files.out, box)).toString()).toBe("plain");
  expect((await box.shell("grep -rl hidden-valu[e] . /tmp /proc/*/environ 2>/dev/null; ls")).output).toBe("in\nout\n");
  expect((await box.python("print(x)")).output).toBe("1\n");
});

test("changes through a mapping, a mode or an open file are all saved", async () => {
  const box = await newContainer();
  await box.upload("append.py", "def append(): open('log', 'a').write('2')");
  await box.python(
    "import mmap, os\nlog = open('log', 'ab', 0)\nlog.write(b'1')\nf = open('m', 'w+b')\nf.truncate(1)\nm = mmap.mmap(f.fileno(), 1)\nm[0] = 65",
  );
  const { files } = await box.python("m[0] = 66");
  expect((await box.get(`${CONTAINERS}/${box.id}/files/${files.m}/content`)).body).toBe("B");
  expect((await box.python("m[0]")).files).toEqual({});
  await box.python("# tool: append\nfrom append import append\nappend()");
  expect((await box.python("log.write(b'3')\nprint(open('log').read())")).output).toBe("123\n");
  expect(Object.keys((await box.python("os.chmod('log', 0o755)")).files)).toEqual(["log"]);
});

/** Starts a shell block that does its work and then waits to be stopped. Gives the job's id once it waits. */
async function startWaiting(box: Awaited<ReturnType<typeof newContainer>>, work: string): Promise<string> {
  const blocks = [{ language: "sh", code: `${work}; echo waiting; sleep 600` }];
  const { id } = (await box.post("/v1/executions", { container: box.id, blocks })).body;
  const events = await fetch(`${sharedStack().urls.agent}/v1/executions/${id}/events`, {
    headers: { authorization: `Bearer ${box.key}` },
  });
  for await (const chunk of events.body) if (Buffer.from(chunk).includes('"text":"waiting')) break;
  return id;
}

test("deleting a container cancels its running job, refuses those in line, and leaves nothing stored", async () => {
  const box = await newContainer();
  const running = await startWaiting(box, "echo made > file");
  const blocks = [{ language: "sh", code: "echo ran" }];
  const { id: inLine } = (await box.post("/v1/executions", { container: box.id, blocks })).body;
  await box.delete(`${CONTAINERS}/${box.id}`);
  const ending = async (id: string) => (await box.get(`/v1/executions/${id}?wait=10`)).body;
  expect([await ending(running), await ending(inLine)]).toMatchObject([
    { status: "cancelled", output: "waiting\nThe container was deleted.\n", files: [] },
    { status: "failed", output: "", error: { code: "not_found" } },
  ]);
  await using servers = await connectToServers();
  expect(await servers.objectKeys(`containers/${box.workspace}/`)).toEqual([]);
});

test("a job whose executor has not heard of its container's deletion leaves nothing stored", async () => {
  const box = await newContainer();
  const id = await startWaiting(box, "echo made > file");
  await using servers = await connectToServers();
  await servers.database.collection("containers").deleteOne({ _id: box.id });
  expect((await box.post(`/v1/executions/${id}/cancel`)).body.error.code).toBe("not_found");
  expect(await servers.objectKeys(`containers/${box.workspace}/`)).toEqual([]);
});

test("an upload during a job beats the job's change, which is still returned", async () => {
  const box = await newContainer();
  const id = await startWaiting(box, "echo job > both");
  await box.post(`${CONTAINERS}/${box.id}/files`, fileForm("both", "uploaded"));
  const { files } = (await box.post(`/v1/executions/${id}/cancel`)).body;
  expect([String(await download(files[0].id, box)), (await box.shell("cat both")).output]).toEqual([
    "job\n",
    "uploaded",
  ]);
});

test("an upload during a job also beats the job's folder of that name", async () => {
  const box = await newContainer();
  const id = await startWaiting(box, "mkdir -p both/deep; echo job > both/deep/file");
  await box.post(`${CONTAINERS}/${box.id}/files`, fileForm("both", "uploaded"));
  const { files } = (await box.post(`/v1/executions/${id}/cancel`)).body;
  expect(String(await download(files[0].id, box))).toBe("job\n");
  expect([(await box.shell("cat both")).output, await box.paths()]).toEqual(["uploaded", ["both"]]);
});

test("deleting a file by its old id never deletes its replacement", async () => {
  const box = await newContainer();
  const files = `${CONTAINERS}/${box.id}/files`;
  const { body: old } = await box.post(files, fileForm("file", "old"));
  for (let id = old.id, round = 0; round < 60; round++) {
    const replacing = box.post(files, fileForm("file", "new"));
    // These put the deletion at different points of the upload.
    for (let read = 0; read < round % 6; read++) await box.paths();
    await box.delete(`${files}/${id}`);
    id = (await replacing).body.id;
    expect(await box.paths()).toEqual(["file"]);
  }
});

test("an idle container expires, and its files can still be fetched", async () => {
  const box = await newContainer({ expires_after: { anchor: "last_active_at", minutes: 0.05 } });
  await box.shell("echo kept > a");
  await until(async () => (await box.get(`${CONTAINERS}/${box.id}`)).body.status === "expired");
  await expect(box.python("1")).rejects.toThrow("has expired");
  const [file] = (await box.get(`${CONTAINERS}/${box.id}/files`)).body.data;
  expect((await box.get(`${CONTAINERS}/${box.id}/files/${file.id}/content`)).body).toBe("kept\n");
});

test("an agent's call keeps its variables in its container", async () => {
  const box = await newContainer();
  await box.post("/v1/agents", { name: "a" });
  const call_id = (await box.post("/v1/agents/a/calls", { container: box.id })).body.id;
  await using agents = await startAgents([runs("x = open('in').read()"), "Set.", runs("print(x)"), "Done."]);
  await agents.chat(box, "Set", { call_id, agent_files: [await upload("in", "7", box)] });
  expect((await agents.chat(box, "Get", { call_id })).steps).toMatchObject([{ output: "7\n" }]);
  expect(agents.asked[0].messages[0].content).toContain("variables carry over");
});
