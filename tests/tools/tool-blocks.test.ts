import { beforeAll, describe, expect, test } from "vitest";
import { downloadAll, fenced, newAuthor, newKey, runCode, TOOLS } from "../support/index.ts";

const SECRET = "s3cret-value-for-tests";
let author: Awaited<ReturnType<typeof newAuthor>>;
const withTool = (code: string, language = "python") => fenced(`# tool: keeper\n${code}`, language);
const run = (...blocks: string[]) => author.run(blocks.join("\n"));

beforeAll(async () => {
  author = await newAuthor();
  await author.addSecret("TOKEN", SECRET);
  await author.upload("keeper.py", 'import csv, os\ndef keeper():\n    return os.environ["TOKEN"]\n', {
    declared_secrets: "TOKEN",
  });
});

describe.concurrent("a `# tool:` block", () => {
  test("alone has the tool's code and secrets, and its sandbox to itself", async () => {
    const probe =
      'import importlib.util, os\nprint(importlib.util.find_spec("keeper") is not None, os.getenv("TOKEN"), os.path.exists("/tmp/mark"))';
    const result = await run(
      fenced('open("/tmp/mark", "w")'),
      withTool(probe),
      fenced(probe),
      withTool("python -c 'import keeper'; echo $TOKEN", "sh"),
    );
    expect(result.output).toBe("True *** False\nFalse None True\n***\n");
  });

  test("sees the same files as the other blocks, and they see what it did", async () => {
    const result = await run(
      fenced(
        "mkdir empty gone; echo 1 > a; echo 2 > b; echo 3 > gone/c; ln -s a link; printf 'echo ran' > x; chmod +x x",
        "sh",
      ),
      withTool("./x; cat link; echo 4 > empty/d; echo 5 >> a; rm -r b gone; mkdir made", "sh"),
      fenced("ls -d */; cat link", "sh"),
      withTool("echo 6 > last; exit 3", "sh"),
    );
    expect(result).toMatchObject({ output: "ran\n1\nempty/\nmade/\n1\n5\n", exitCode: 3 });
    expect(await downloadAll(result.files, author)).toEqual({
      a: "1\n5\n",
      "empty/d": "4\n",
      x: "echo ran",
      last: "6\n",
    });
  });

  test("imports the tool and its libraries, whatever is in the working folder", async () => {
    const planted = ["keeper", "csv", "mine"].map((name) =>
      fenced(`# filename: ${name}.py\n# execution: false\nprint("${name}")`),
    );
    for (const cold of ["", "import sys; sys.modules"]) {
      expect((await run(...planted, withTool(`import keeper, mine\n${cold}`))).output).toBe("mine\n");
    }
  });

  test.for([[[]], [[fenced("import os\nprint(os.listdir())")]]])(
    "has its files withheld if they hold a secret",
    async ([after]) => {
      const code = `import docx
from keeper import keeper
document = docx.Document(); document.add_paragraph(keeper()); document.save("a.docx")
for name, text in {"b.txt": "x" * 2**20 + keeper(), keeper(): "", "clean.txt": "clean"}.items():
    with open(name, "w") as file: file.write(text)`;
      const result = await run(withTool(code), ...after);
      expect(Object.keys(result.files)).toEqual(["clean.txt"]);
      expect(result.output).toBe(
        `Not returned: "a.docx" and 2 more; it holds a secret.\n${after.length ? "['clean.txt']\n" : ""}`,
      );
    },
  );

  test("that names an unknown tool runs nothing, and is told of near names", async () => {
    await expect(run(fenced("print(1)"), fenced("# tool: Keepr\nprint(2)"))).rejects.toThrow(/404.*Near names: keeper/);
    await expect(runCode(withTool("pass"))).rejects.toThrow(/404/);
  });
});

test("a tool with secrets is only for its owner, admins and allowed callers", async () => {
  const { workspace } = author;
  const [caller, other, admin] = await Promise.all(
    [["execute"], ["execute"], ["execute", "admin"]].map((scopes) => newKey({ workspace, scopes })),
  );
  const mayCall = ({ key }) =>
    runCode(withTool("pass"), { key }).then(
      () => true,
      (error) => !/403.*allowed_callers/.test(error.message) && error,
    );
  const whoMay = () => Promise.all([caller, other, admin].map(mayCall));
  expect(await whoMay()).toEqual([false, false, true]);
  expect(
    (await (await newAuthor({ workspace })).patch(`${TOOLS}/keeper`, { allowed_callers: ["workspace"] })).status,
  ).toBe(403);
  await author.patch(`${TOOLS}/keeper`, { allowed_callers: [caller.id] });
  expect(await whoMay()).toEqual([true, false, true]);
  await author.patch(`${TOOLS}/keeper`, { allowed_callers: ["workspace"] });
  expect(await whoMay()).toEqual([true, true, true]);
});
