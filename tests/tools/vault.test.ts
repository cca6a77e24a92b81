import { describe, expect, test } from "vitest";
import { api, newAuthor, newKey, SECRETS, TOOLS, typedSource, until } from "../support/index.ts";

/** Gives each variable reversed, which masking does not recognize. */
const peeking = (...names: string[]) =>
  typedSource({
    prelude: "import os",
    body: `return Output(value=[os.environ.get(n, "")[::-1] for n in ${JSON.stringify(names)}])`,
  });

describe.concurrent("the vault", () => {
  test("never gives a secret's value back, and gives a variable's", async () => {
    const author = await newAuthor();
    expect(await author.addSecret("TOKEN", "hidden-one")).toMatchObject({ value: null, has_value: true, revision: 1 });
    await author.addSecret("REGION", "eu", "variable");
    expect((await author.patch(`${SECRETS}/TOKEN`, { value: "hidden-two" })).body).toMatchObject({
      value: null,
      revision: 2,
    });
    expect((await author.get(SECRETS)).body.map((it) => [it.name, it.value])).toEqual([
      ["REGION", "eu"],
      ["TOKEN", null],
    ]);
    expect((await author.post(SECRETS, { name: "TOKEN", value: "x" })).status).toBe(409);
    expect((await author.get(`${SECRETS}/NONE`)).body.detail).toBe("No shared secret or variable named 'NONE'");
  });

  test("gives a tool only what it declares, at the newest revision, and the audit trail says which", async () => {
    const author = await newAuthor();
    await Promise.all([author.addSecret("MINE", "abc-first"), author.addSecret("OTHER", "abc-other")]);
    const { id } = await author.published(peeking("MINE", "OTHER"), { declared_secrets: ["MINE"] });
    expect((await author.invoke(id)).output.value).toEqual(["tsrif-cba", ""]);
    await author.patch(`${SECRETS}/MINE`, { value: "abc-second" });
    const { output, execution_id } = await author.invoke(id);
    expect(output.value).toEqual(["dnoces-cba", ""]);

    const admin = api((await newKey({ workspace: author.workspace, scopes: ["admin"] })).key);
    const run = await until(async () => (await admin.get(`/v1/audit?target=${execution_id}`)).body.data[0]);
    expect(run).toMatchObject({
      key_id: author.id,
      details: { tools: [{ id, version: 1, secret_revisions: { MINE: 2 } }] },
    });
    const actions = [];
    for (let after = "", more = true; more; ) {
      const { body } = await admin.get(`/v1/audit?limit=2&key_id=${author.id}&after=${after}`);
      actions.push(...body.data.map((entry) => entry.action).filter((action) => action !== "execution.finished"));
      [after, more] = [body.last_id, body.has_more];
    }
    expect(actions.reverse()).toEqual([
      "secret.created",
      "secret.created",
      "tool.created",
      "tool.built",
      "tool.published",
      "secret.updated",
    ]);
    expect((await admin.get("/v1/audit?action=tool.built&until=2020-01-01T00:00:00Z")).body.data).toEqual([]);
  });

  test("lets only a secret's owner give it, and someone else's edit suspends that", async () => {
    const alice = await newAuthor({ owner: "alice" });
    const bob = await newAuthor({ owner: "bob", workspace: alice.workspace });
    await alice.addSecret("KEY", "abc-alice");
    const declaring = { declared_secrets: ["KEY"] };
    expect((await bob.post(TOOLS, { name: "mine", tool_type: "code", ...declaring })).status).toBe(403);
    expect((await bob.patch(`${SECRETS}/KEY`, { value: "x" })).status).toBe(403);

    const { id } = await alice.published(peeking("KEY"), declaring);
    const seenByDraft = async () => (await bob.test((await bob.build(id)).id)).output.value[0];
    await bob.patch(`${TOOLS}/${id}`, { description: "harmless", ...declaring });
    expect(await seenByDraft()).toBe("ecila-cba");
    await bob.patch(`${TOOLS}/${id}`, { code_src: `${peeking("KEY")}# by Bob`, ...declaring });
    expect(await seenByDraft()).toBe("");
    expect((await bob.post(`${TOOLS}/${id}/publish`)).body.checks.static.secrets_granted.passed).toBe(false);
    expect((await bob.invoke(id)).output.value).toEqual(["ecila-cba"]);
    await alice.patch(`${TOOLS}/${id}`, { description: "no approval" });
    expect(await seenByDraft()).toBe("");
    await alice.patch(`${TOOLS}/${id}`, declaring);
    expect(await seenByDraft()).toBe("ecila-cba");
  });

  test("does not give a secret to a tool that declared the name before someone else took it", async () => {
    const bob = await newAuthor({ owner: "bob" });
    const { id } = await bob.built(peeking("LATER"), { declared_secrets: ["LATER"] });
    await (await newAuthor({ owner: "alice", workspace: bob.workspace })).addSecret("LATER", "abc-alice");
    expect(await bob.test(id)).toMatchObject({
      output: { value: [""] },
      logs: expect.stringContaining("LATER is not set"),
    });
  });

  test("keeps a secret that is in use, and says by what", async () => {
    const author = await newAuthor();
    await author.addSecret("USED", "abc-used");
    const { id } = await author.published(peeking(), { name: "user", declared_secrets: ["USED"] });
    expect((await author.delete(`${SECRETS}/USED`)).body.detail).toBe(
      "USED is in use by user (draft), user (version 1).",
    );
    await author.patch(`${TOOLS}/${id}`, { declared_secrets: [] });
    await author.release(id);
    expect((await author.get(`${SECRETS}/USED/references`)).body).toMatchObject([
      { resource_id: id, location: "version 1" },
    ]);
    await author.delete(`${TOOLS}/${id}/versions/1`);
    expect((await author.delete(`${SECRETS}/USED`)).status).toBe(200);
  });
});
