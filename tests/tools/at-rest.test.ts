import { rm } from "node:fs/promises";
import { join } from "node:path";
import { JOBS_STREAM, RESULTS_STREAM } from "@toolyard/jobs";
import { expect, test } from "vitest";
import {
  connectToServers,
  newAuthor,
  startStack,
  TOOLS,
  temporaryFolder,
  typedSource,
  until,
} from "../support/index.ts";

const QUICK = { TOOLYARD_PRELOAD: "none" };
const MARK = "c0ffee-7Qx";
const SECRET = `sk-${MARK}'é"\\ ${MARK}\nsecond line with ${MARK}`;

const LEAKY = typedSource({
  prelude: 'import json, os, sys, textwrap, time, urllib.parse\nsecret = os.environ["TOKEN"]\nprint(secret)',
  input: "how: str = Field('return', description=secret)",
  body: `print(repr(secret), ascii(secret), secret.encode(), json.dumps(secret), urllib.parse.quote(secret), os.environ["TOKEN"].splitlines()[1])
print(*textwrap.wrap(secret, 7, break_on_hyphens=False), sep="\\n    ")
for byte in secret.encode(): os.write(2, bytes([byte])); time.sleep(0.001)
if input.how == "raise": raise ValueError(secret)
return Output(value={secret: [secret, "x" * (400_000 if input.how == "large" else 0)]})`,
});

test("no plain copy of a secret is in an answer, MongoDB, NATS, MinIO or the logs", async () => {
  await using stack = await startStack({ ...QUICK, TOOLYARD_LOG_LEVEL: "trace" });
  await using servers = await connectToServers(stack);
  const seen: string[] = [];
  servers.bus.connection.subscribe(">", { callback: (_, message) => void seen.push(message.string()) });
  await servers.bus.connection.flush();

  const author = await newAuthor({ stack });
  await author.addSecret("TOKEN", SECRET);
  const { id } = await author.published(LEAKY, { declared_secrets: ["TOKEN"] });
  const answers = await Promise.all(["return", "raise", "large"].map((how) => author.invoke(id, { how })));
  expect(answers[0].output).toEqual({ value: { "***": ["***", ""] } });
  expect(answers[0].logs).toBe(`***\n'***' '***' b'***' "***" *** ***\n***\n***`);
  expect(answers[1].error).toMatch(/ValueError: \*\*\*$/);
  await until(async () => (await servers.database.collection("executions").countDocuments()) === 5);

  seen.push(JSON.stringify([answers, await author.get(`${TOOLS}/${id}`)]));
  for (const collection of await servers.database.collections())
    seen.push(JSON.stringify(await collection.find().toArray()));
  for (const key of await servers.objectKeys()) seen.push(String(await servers.readObject(key)));
  for (const stream of [JOBS_STREAM, RESULTS_STREAM]) {
    const { state } = await servers.bus.manager.streams.info(stream);
    for (let seq = state.first_seq; seq <= state.last_seq; seq++) {
      seen.push((await servers.bus.manager.streams.getMessage(stream, { seq }))?.string() ?? "");
    }
  }
  await stack.stop();
  seen.push(stack.logs());
  // The same search finds the tool's name for the secret, so it does reach the records.
  expect(seen.filter((text) => text.includes("TOKEN")).length).toBeGreaterThan(10);
  expect(seen.filter((text) => text.includes(MARK))).toEqual([]);
});

test("the master key can be changed, and without it the registry does not start", async () => {
  await using home = await temporaryFolder();
  const start = (settings = {}) => startStack({ ...QUICK, TOOLYARD_HOME: home.path, ...settings });
  const [first, second] = ["1".repeat(32), "2".repeat(32)];
  const read = async (settings) => {
    await using stack = await start(settings);
    return (await (await newAuthor({ stack, workspace: "w" })).get("/v1/agents/secrets/V")).body.value;
  };
  {
    await using stack = await start({ TOOLYARD_MASTER_KEY: first });
    await (await newAuthor({ stack, workspace: "w" })).addSecret("V", "kept", "variable");
  }
  await expect(start()).rejects.toThrow(/encrypted with another master key/);
  await rm(join(home.path, "master-key"));
  expect(await read({ TOOLYARD_MASTER_KEY: second, TOOLYARD_OTHER_MASTER_KEYS: first })).toBe("kept");
  expect(await read({ TOOLYARD_MASTER_KEY: second })).toBe("kept");
});
