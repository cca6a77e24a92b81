import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { fenced, fileForm, newAuthor, startModelServer, startStack, TOOLS, until } from "../support/index.ts";

const DRAFTS = "/v1/prompt-drafts";
const DOUBLE =
  'def double(number: int, *, label: str = "") -> int:\n    """Doubles a number."""\n    return 2 * number\n';
const HEADERS = "# execution: true\n# filename: a.py\n# tool: double\n";
const promptWith = (code: string) => `<double>\nBetter words.\n${fenced(HEADERS + code)}\n</double>`;

async function drafted(author, filename: string, source: string) {
  const { status, body } = await author.post(DRAFTS, fileForm(filename, source));
  expect([status, body.status]).toEqual([202, "queued"]);
  return until(async () => {
    const draft = (await author.get(`${DRAFTS}/${body.id}`)).body;
    return !["queued", "running"].includes(draft.status) && draft;
  });
}

describe.concurrent("with no model", () => {
  test("of 20 varied tools, at least 18 examples run as drafted and the rest are flagged", {
    timeout: 180_000,
  }, async () => {
    const author = await newAuthor();
    await author.addSecret("WEBHOOK_SECRET", "a-test-value");
    const sections = readFileSync(new URL("varied-tools.txt", import.meta.url), "utf8")
      .split("### ")
      .slice(1);
    const flagged = [];
    for (const section of sections) {
      const [name, ...lines] = section.split("\n");
      const declared_secrets = section.includes("WEBHOOK_SECRET") ? "WEBHOOK_SECRET" : "";
      const [tool] = (await author.upload(`${name}.py`, lines.join("\n"), { generate_prompt: true, declared_secrets }))
        .body.tools;
      const isFlagged = tool.system_prompt.includes("not known to work");
      expect((await author.run(tool.system_prompt)).exitCode === 0, tool.system_prompt).toBe(!isFlagged);
      expect(tool.warnings, name).toEqual(isFlagged ? [expect.stringContaining("flagged")] : []);
      if (isFlagged) flagged.push(name);
    }
    expect(sections).toHaveLength(20);
    expect(flagged.length, String(flagged)).toBeLessThanOrEqual(2);
    expect(flagged).toContain("fetch_rate");
  });

  test("a draft has the signature, the docstring, the files and the variables", async () => {
    const source = `import os
def report(title: str, pages: int = 2):
    """Writes a report.

    \`\`\`python
    not_the_example()
    \`\`\`
    """
    os.getenv("THEME", "light"), os.environ["AUTHOR"]
    with open(f"{title}.txt", "w") as file: file.write("x" * pages)`;
    const draft = await drafted(await newAuthor(), "report.py", source);
    expect(draft).toMatchObject({ status: "succeeded", example_status: "ran", warnings: [] });
    for (const part of [
      "When not to use it",
      "report(title: str, pages: int=2)",
      "Writes a report.",
      "{title}.txt",
      "AUTHOR (required)",
      "THEME (optional)",
    ]) {
      expect(draft.system_prompt).toContain(part);
    }
  });

  test("a draft of a broken file fails with the line", async () => {
    expect(await drafted(await newAuthor(), "f.py", "\ndef f(:")).toMatchObject({
      status: "failed",
      error: expect.stringContaining("line 2"),
    });
  });

  test("a typed prompt is checked, when it is saved and on request", async () => {
    const author = await newAuthor();
    const faulty = `Use it.\n${fenced("# tool: double\nfrom doubler import double\nfrom double import twice\nimport json, pandas")}`;
    const [tool] = (await author.upload("double.py", DOUBLE, { system_prompt: faulty })).body.tools;
    const expected = [
      "Wrap the prompt in <double>",
      "# execution: true",
      "# filename",
      "imports doubler",
      "imports twice",
    ];
    expect(tool.warnings).toEqual(expected.map((part) => expect.stringContaining(part)));
    const check = async (system_prompt) =>
      (await author.post("/v1/prompt-checks", { name: "double", system_prompt })).body.warnings;
    expect([await check(faulty), await check(promptWith("from double import double"))]).toEqual([tool.warnings, []]);
  });
});

test("a model's version is used once it works; a draft can be cancelled, time out, or fail without failing an upload", async () => {
  let replies = [];
  const asked = [];
  using model = await startModelServer(({ messages }) => {
    asked.push(messages.at(-1).content);
    return replies.shift() ?? new Promise(() => {});
  });
  await using stack = await startStack({
    ...model.settings,
    TOOLYARD_PRELOAD: "none",
    TOOLYARD_PROMPT_DRAFT_SECONDS: "6",
  });
  const author = await newAuthor({ stack });
  const good = promptWith("from double import double\nprint(double(21))");

  replies = [promptWith("from double import double\nprint(double(1, 2))"), `Here it is:\n${good}\nEnjoy!`];
  expect(await drafted(author, "double.py", DOUBLE)).toMatchObject({
    system_prompt: good,
    example_status: "ran",
    warnings: [],
  });
  expect(asked).toEqual([
    expect.stringContaining("return 2 * number"),
    expect.stringContaining("does not fit the signature"),
  ]);

  for (const [reply, fault] of [
    [promptWith("from double import double\ntry: double(None)\nexcept TypeError: pass"), "catches"],
    [promptWith("from double import double\ndouble(None)"), "TypeError"],
    [{ status: 500 }, "The model server failed"],
  ]) {
    replies = [reply, reply];
    const draft = await drafted(author, "double.py", DOUBLE);
    expect(draft).toMatchObject({
      status: "succeeded",
      example_status: "ran",
      warnings: [expect.stringContaining(fault)],
    });
    expect(draft.system_prompt).not.toContain("Better words");
  }

  asked.length = 0;
  const { id } = (await author.post(DRAFTS, fileForm("double.py", DOUBLE))).body;
  await until(() => asked.length > 0);
  expect((await author.post(`${DRAFTS}/${id}/cancel`)).body).toMatchObject({
    status: "cancelled",
    system_prompt: null,
  });
  const [late, upload] = await Promise.all([
    drafted(author, "double.py", DOUBLE),
    author.upload("double.py", DOUBLE, { generate_prompt: true }),
  ]);
  expect(late).toMatchObject({ status: "failed", error: expect.stringContaining("time limit") });
  expect([upload.status, (await author.get(`${TOOLS}/double`)).body.system_prompt]).toEqual([
    201,
    expect.stringContaining("could not be tried"),
  ]);
  expect((await author.get(`${DRAFTS}/${id}`)).body.status).toBe("cancelled");
});
