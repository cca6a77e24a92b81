import { randomBytes } from "node:crypto";
import { zipSync } from "fflate";
import { describe, expect, test } from "vitest";
import {
  connectToServers,
  descendants,
  fenced,
  newAuthor,
  sharedStack,
  TOOLS,
  until,
  zipOf,
} from "../support/index.ts";

const defining = (name: string, value = `"${name}"`) => `def ${name}():\n    return ${value}\n`;
const calling = (name: string, module = name) =>
  fenced(`# tool: ${name}\nfrom ${module} import ${name.split("@")[0]} as f\nprint(f())`);

describe.concurrent("an upload", () => {
  test("is named after its file, is usable at once, and gets a version for each change", async () => {
    const author = await newAuthor();
    const { status, body } = await author.upload("greet.py", defining("greet", "1"), { enable_by_default: true });
    expect([status, body]).toMatchObject([
      201,
      { tools: [{ name: "greet", live_version: 1, enable_by_default: true }], skipped: [] },
    ]);
    expect((await author.upload("greet.py", defining("greet", "2"))).status).toBe(409);
    const replaced = async (value) =>
      (await author.upload("greet.py", defining("greet", value), { replace: true })).body.tools[0];
    expect([await replaced("1"), await replaced("2")]).toMatchObject([
      { live_version: 1 },
      { live_version: 2, enable_by_default: true },
    ]);
    expect((await author.patch(`${TOOLS}/greet`, { code_src: defining("greet", "3") })).body.live_version).toBe(3);
    expect((await author.patch(`${TOOLS}/greet`, { system_prompt: "New." })).body.live_version).toBe(4);
    expect((await author.patch(`${TOOLS}/greet`, { code_src: "def greet(:" })).status).toBe(422);
    expect((await author.run([calling("greet"), calling("greet@1", "greet")].join("\n"))).output).toBe("3\n1\n");
  });

  test("that was rolled back stays so when something else is edited", async () => {
    const author = await newAuthor();
    await author.upload("back.py", defining("back", "1"));
    await author.patch(`${TOOLS}/back`, { code_src: defining("back", "2") });
    await author.post(`${TOOLS}/back/rollback`, { version: 1 });
    await author.patch(`${TOOLS}/back`, { description: "new", allowed_callers: ["workspace"] });
    expect((await author.run(calling("back"))).output).toBe("1\n");
  });

  test("that keeps the pins does not undo an edit of them", { timeout: 120_000 }, async () => {
    const author = await newAuthor();
    await author.upload("slow.py", defining("slow"), { dependencies: ["six==1.17.0"] });
    const slow = "import os\ndef slow():\n    os.system('sleep 100.25')\n";
    const uploading = author.upload("slow.py", slow, { replace: true, generate_prompt: true });
    // The job that tries its example, and not the one before, which reads the code.
    await until(() => descendants(sharedStack().pid).some(({ commandLine }) => commandLine.includes("sleep 100.25")));
    const trying = async () => (await author.get("/v1/executions?status=running")).body.data[0];
    const { id } = await until(trying);
    expect((await author.patch(`${TOOLS}/slow`, { dependencies: [] })).status).toBe(200);
    await author.post(`/v1/executions/${id}/cancel`);
    expect((await uploading).status).toBe(409);
    expect((await author.get(`${TOOLS}/slow`)).body.dependencies).toEqual([]);
  });

  test("keeps each edit that was accepted, when its code and pins are edited at once", async () => {
    const author = await newAuthor();
    await author.upload("greet.py", defining("greet", "0"));
    for (let live = 0, round = 1; round <= 12; round++) {
      const editingCode = author.patch(`${TOOLS}/greet`, { code_src: defining("greet", `${round}`) });
      for (let read = 0; read < round % 4; read++) await author.get(`${TOOLS}/greet`);
      const answers = await Promise.all([editingCode, author.patch(`${TOOLS}/greet`, { dependencies: [] })]);
      expect(answers.map(({ status }) => status).join()).toBeOneOf(["200,200", "200,409", "409,200"]);
      if (answers[0].status === 200) live = round;
      expect((await author.run(calling("greet"))).output).toBe(`${live}\n`);
    }
  });

  test("that is not published runs only as a draft", async () => {
    const author = await newAuthor();
    await author.upload("later.py", defining("later"), { publish: false });
    await expect(author.run(calling("later"))).rejects.toThrow(/409.*not been published/);
    expect((await author.run(calling("later@draft", "later"))).output).toBe("later\n");
    expect((await author.post(`${TOOLS}/later/publish`)).body.version_number).toBe(1);
  });

  test("can be pasted, and comes back byte for byte to its owner alone", async () => {
    const author = await newAuthor({ owner: "ada" });
    await author.create(`# coding: latin-1\n${defining("pasted", '"é"')}`, {
      name: "pasted",
      tool_type: "general_code",
      system_prompt: "P",
    });
    expect((await author.run(calling("pasted"))).output).toBe("é\n");
    const zip = zipOf({ "kept.py": defining("kept") });
    await author.upload("kept.zip", zip);
    const fetchAs = ({ key }) =>
      fetch(`${sharedStack().urls.agent}${TOOLS}/kept/download`, { headers: { authorization: `Bearer ${key}` } });
    expect(await (await fetchAs(author)).bytes()).toEqual(zip);
    const colleague = await newAuthor({ workspace: author.workspace });
    expect([(await fetchAs(colleague)).status, (await colleague.get(`${TOOLS}/pasted`)).body.code_src]).toEqual([
      403,
      null,
    ]);
  });

  test("imports under its own name as well as its file's", async () => {
    const author = await newAuthor();
    await author.upload("old_name.py", defining("old_name"), { name: "new_name" });
    await author.upload("Résumé tool (1).py", defining("resume"), { name: "resume" });
    const both =
      "# tool: new_name\nfrom new_name import new_name\nfrom old_name import old_name\nprint(new_name is old_name)";
    expect((await author.run(`${fenced(both)}\n${calling("resume")}`)).output).toBe("True\nresume\n");
  });

  test("imports under its new name when a version from before a rename is restored", async () => {
    const author = await newAuthor();
    await author.upload("before.py", defining("before"));
    await author.patch(`${TOOLS}/before`, { name: "after", code_src: defining("before", "2") });
    await author.post(`${TOOLS}/after/versions/1/restore`);
    await author.post(`${TOOLS}/after/publish`);
    expect((await author.run(calling("after"))).output).toBe("before\n");
  });

  test("with unzip makes a tool of each top-level file, which can import from the folders", async () => {
    const author = await newAuthor();
    const zip = zipOf({
      "README.md": "",
      "first.py": `from lib.shared import N\n${defining("first", "N")}`,
      "second.py": defining("second"),
      "my-tool.py": "",
      "class.py": "",
      "json.py": defining("json"),
      "run_code.py": defining("run_code"),
      "broken.py": "\n\ndef broken(:",
      "helpers.py": defining("other"),
      "lib/shared.py": "N = 7",
    });
    const { body } = await author.upload("bundle.zip", zip, { unzip: true, name: "given" });
    expect(body.tools.map((tool) => tool.name)).toEqual(["given", "second"]);
    expect(Object.fromEntries(body.skipped.map((it) => [it.name, it.reason]))).toEqual({
      "README.md": expect.stringContaining("not a .py"),
      "my-tool.py": expect.stringContaining("not a tool name"),
      "class.py": expect.stringContaining("keyword"),
      "json.py": expect.stringContaining("would hide"),
      "run_code.py": expect.stringContaining("reserved"),
      "broken.py": expect.stringContaining("line 3"),
      "helpers.py": expect.stringContaining('no function named "helpers"'),
      "lib/": expect.stringContaining("folder"),
    });
    expect((await author.run(calling("given"))).output).toBe("7\n");
  });

  test("has its pins on top of the default packages", { timeout: 120_000 }, async () => {
    const author = await newAuthor();
    const source = `import humanize, yaml\n${defining("sized", "humanize.naturalsize(3000)")}`;
    expect((await author.upload("sized.py", source)).body.tools[0].warnings[0]).toContain(
      "imports humanize, which is not installed",
    );
    await author.patch(`${TOOLS}/sized`, { dependencies: ["humanize==4.12.3"] });
    expect((await author.run(calling("sized"))).output).toBe("3.0 kB\n");
  });

  test.for([false, true])("keeps the pins of what it replaces (unzip: %s)", { timeout: 120_000 }, async (unzip) => {
    const author = await newAuthor();
    const zip = (bytes: number) =>
      zipOf({ "sized.py": `import humanize\n${defining("sized", `humanize.naturalsize(${bytes})`)}` });
    await author.upload("sized.zip", zip(3000), { unzip, dependencies: ["humanize==4.12.3"] });
    await author.upload("sized.zip", zip(4000), { unzip, replace: true });
    expect((await author.run(calling("sized"))).output).toBe("4.0 kB\n");
  });
});

describe.concurrent("one tool, saved as", () => {
  const MAIN = 'from pkg.words import WORD\ndef sample():\n    return WORD + " café"\n';
  const WORDS = 'from pathlib import Path\nWORD = (Path(__file__).parent / "données.txt").read_text()\n';
  const files = (prefix = "", encode = (text) => text, data = "données.txt") => ({
    [`${prefix}sample.py`]: encode(MAIN),
    [`${prefix}pkg/words.py`]: encode(WORDS),
    [`${prefix}pkg/${data}`]: "un",
  });
  const withoutUtf8Flag = (zip: Uint8Array) => {
    const bytes = Buffer.from(zip);
    for (const { index } of bytes.toString("latin1").matchAll(/PK[^\0][^\0]/g)) {
      if (bytes.readUInt32LE(index) === 0x02014b50) bytes[index + 9] &= ~8;
    }
    return bytes;
  };
  const inCodePage437 = (zip: Uint8Array) =>
    Buffer.from(Buffer.from(zip).toString("latin1").replaceAll("donn?es", "donn\x82es"), "latin1");
  const litter = {
    "__MACOSX/sample/._sample.py": "\0\x05",
    "sample/.DS_Store": "\0",
    "sample/__pycache__/sample.cpython-39.pyc": "\0",
  };

  test.for([
    ["its files", zipOf(files())],
    ["its folder", zipOf({ "my tool/": "", ...files("my tool/") })],
    [
      "Finder does",
      withoutUtf8Flag(zipOf({ ...files("sample/", undefined, "données.txt".normalize("NFD")), ...litter })),
    ],
    [
      "Windows does",
      inCodePage437(
        zipOf(
          Object.fromEntries(
            Object.entries(files("s/", undefined, "donn?es.txt")).map(([path, it]) => [path.replaceAll("/", "\\"), it]),
          ),
        ),
      ),
    ],
    ["Notepad does", zipOf(files("", (text) => `\uFEFF${text.replaceAll("\n", "\r\n")}`))],
    ["Latin-1", zipOf(files("", (text) => Buffer.from(`# -*- coding: latin-1 -*-\n${text}`, "latin1")))],
    [
      "tabs, with no last line end",
      zipOf(
        files("", (text) => text.replaceAll("    ", "\t").trimEnd()),
        { level: 0 },
      ),
    ],
  ])("%s, gives the same result whole and unzipped", async ([, zip]) => {
    for (const unzip of [false, true]) {
      const author = await newAuthor();
      expect((await author.upload("sample.ZIP", zip, { unzip })).body.tools).toMatchObject([{ name: "sample" }]);
      expect((await author.run(calling("sample"))).output).toBe("un café\n");
    }
  });

  test("a package imports by its name", async () => {
    const author = await newAuthor();
    await author.upload(
      "sample.zip",
      zipOf({ "sample/__init__.py": "from .core import *", "sample/core.py": defining("sample") }),
    );
    expect((await author.run(calling("sample"))).output).toBe("sample\n");
  });
});

describe.concurrent("an upload is refused, with the cause, for", () => {
  const patched = (offset: number, write: (bytes: Buffer, at: number) => void) => {
    const bytes = Buffer.from(zipOf({ "f.py": defining("f") }));
    write(bytes, bytes.indexOf("PK\x01\x02", 0, "latin1") + offset);
    return bytes;
  };
  const many = Object.fromEntries(Array.from({ length: 10_001 }, (_, n) => [`${n}`, ""]));

  test.for([
    ["an entry that climbs out", "f.zip", zipOf({ "a\\..\\..\\f.py": "" }), /leaves its folder/],
    ["an absolute entry", "f.zip", zipOf({ "/etc/f.py": "" }), /leaves its folder/],
    [
      "a link",
      "f.zip",
      zipSync({ "f.py": [Buffer.from("/etc/passwd"), { os: 3, attrs: 0o120777 << 16 }] }),
      /has a link/,
    ],
    ["encryption", "f.zip", patched(8, (bytes, at) => bytes.writeUInt16LE(1, at)), /encrypted/],
    ["a bomb", "f.zip", patched(24, (bytes, at) => bytes.writeUInt32LE(2 ** 30, at)), /limit of 200 MiB/],
    [
      "a bomb that lies about its size",
      "f.zip",
      patched(24, (bytes, at) => bytes.writeUInt32LE(3, at)),
      /cannot be read/,
    ],
    ["damage", "f.zip", patched(16, (bytes, at) => bytes.writeUInt32LE(0, at)), /damaged at f\.py/],
    ["too many entries", "f.zip", zipOf(many, { level: 0 }), /limit of 10000 entries/],
    ["an empty archive", "f.zip", zipOf({ ".DS_Store": "" }), /empty/],
    ["what is no archive", "f.zip", "text", /cannot be read/],
    ["its size", "f.py", randomBytes(20 * 2 ** 20 + 1), /larger than 20 MiB/],
    ["its extension", "f.txt", "", /\.py or a \.zip/],
    ["its file's name", "my-tool.py", "", /not a tool name.*Give the tool a `name`/],
  ])("%s, and nothing is stored", async ([, filename, content, message]) => {
    const author = await newAuthor();
    const { status, body } = await author.upload(filename, content);
    expect([status, body.detail]).toEqual([expect.toBeOneOf([413, 422]), expect.stringMatching(message)]);
    await using servers = await connectToServers();
    expect(await servers.objectKeys(`bundles/${author.workspace}/`)).toEqual([]);
  });

  test.for([
    ["a standard module's name", "email.py", defining("email"), {}, /"email" would hide/],
    ["a library's name", "f.py", defining("pandas"), { name: "pandas" }, /"pandas" would hide/],
    ["no such function", "f.py", defining("g"), {}, /no function named "f".*It has: g/],
    ["a syntax error", "f.py", "def f():\n    pass\nreturn", {}, /^f\.py, line 3: SyntaxError/],
    [
      "a helper's syntax error",
      "f.zip",
      zipOf({ "f.py": `import a.b\n${defining("f")}`, "a/b.py": "\n(" }),
      {},
      /^a\/b\.py, line 2/,
    ],
    ["UTF-16", "f.py", Buffer.from(`\uFEFF${defining("f")}`, "utf16le"), {}, /UTF-16/],
    ["no prompt", "f.py", defining("f"), { system_prompt: " " }, /needs a `system_prompt`/],
    ["a missing secret", "f.py", defining("f"), { declared_secrets: ["NONE"] }, /no secret named NONE/],
    ["no file that can be a tool", "f.zip", zipOf({ "a.txt": "" }), { unzip: true }, /No file.*a\.txt/],
  ])("%s", async ([, filename, content, fields, message]) => {
    const author = await newAuthor();
    expect(await author.upload(filename, content, fields)).toMatchObject({
      status: 422,
      body: { detail: expect.stringMatching(message) },
    });
    expect((await author.get(TOOLS)).body).toEqual([]);
  });
});
