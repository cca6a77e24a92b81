import { parseSettings } from "@toolyard/settings";
import { readSource, sourceLimits } from "@toolyard/sources";
import { describe, expect, test } from "vitest";
import { fenced, fileForm, newAuthor, TOOLS, zipOf } from "../support/index.ts";

const calling = (name: string) => fenced(`# tool: ${name}\nfrom ${name} import ${name}\nprint(${name}())`);
const opening = (name: string) =>
  `from pathlib import Path\ndef fee(): return (Path(__file__).parent / "${name}").read_text()`;
const LISTING = "from pathlib import Path\ndef fee(): return next(Path(__file__).parent.glob('*.csv')).name";

/** A ZIP that stores a data file's name as these bytes, and does not say their encoding. */
function zipWith(source: string, name: Buffer) {
  const standIn = "?".repeat(name.length);
  const zip = Buffer.from(zipOf({ "fee.py": source, [`${standIn}.csv`]: "7" }, { level: 0 })).toString("latin1");
  return Buffer.from(
    zip.replaceAll(standIn, () => name.toString("latin1")),
    "latin1",
  );
}
const hex = (digits: string) => Buffer.from(digits, "hex");

describe.concurrent("a ZIP that does not state its names' encoding", () => {
  test.for([
    ["GBK", "数据", "cafdbedd"],
    ["GBK that is valid UTF-8", "图片", "cdbcc6ac"],
    ["cp932", "データ", "8366815b835e"],
    ["cp932 after ASCII", "ratesア", "72617465738341"],
    ["cp932 with a backslash's byte", "表", "955c"],
    ["cp866", "цены", "e6a5adeb"],
  ])("is refused with the cause for %s", async ([, name, bytes]) => {
    const author = await newAuthor();
    const zip = zipWith(opening(`${name}.csv`), hex(bytes));
    const refusal = { status: 422, body: { detail: expect.stringMatching(/encoding of its file names.*UTF-8/) } };
    expect(await author.upload("fee.zip", zip)).toMatchObject(refusal);
    expect(await author.post("/v1/prompt-drafts", fileForm("fee.zip", zip))).toMatchObject(refusal);
  });

  test("is refused also if the code only lists its files", async () => {
    const author = await newAuthor();
    expect((await author.upload("fee.zip", zipWith(LISTING, hex("cafdbedd")))).status).toBe(422);
  });

  test.for([
    ["Finder's Japanese", opening("データ.csv"), Buffer.from("データ".normalize("NFD")), "7"],
    ["Finder's Korean", opening("요금.csv"), Buffer.from("요금".normalize("NFD")), "7"],
    ["Finder's Russian", LISTING, Buffer.from("йод".normalize("NFD")), "йод.csv"],
    ["code page 437, spelt in the code", opening("été.csv"), hex("827482"), "7"],
    ["code page 437, only listed", LISTING, Buffer.from("\x9abersicht", "latin1"), "Übersicht.csv"],
  ])("is read for %s", async ([, source, name, output]) => {
    const author = await newAuthor();
    expect((await author.upload("fee.zip", zipWith(source, name))).status).toBe(201);
    expect((await author.run(calling("fee"))).output).toBe(`${output}\n`);
  });

  test("still opens if it is stored already", async () => {
    const { files } = await readSource("fee.zip", zipWith("", hex("cafdbedd")), parseSettings(sourceLimits, {}));
    expect(files.size).toBe(2);
  });
});

test.concurrent.for([
  ["its files", { "fee.py": "def fee(): return 7", "rates.csv": "" }],
  ["its folder", { "my tool/fee.py": "def fee(): return 7" }],
  ["a package", { "fee/__init__.py": "from .core import fee", "fee/core.py": "def fee(): return 7" }],
])("a ZIP of %s takes another name than its function's, and can be renamed", async ([, files]) => {
  const author = await newAuthor();
  expect((await author.upload("fee.zip", zipOf(files), { name: "shipping" })).status).toBe(201);
  expect((await author.run(calling("shipping"))).output).toBe("7\n");
  expect((await author.patch(`${TOOLS}/shipping`, { name: "postage" })).status).toBe(200);
  expect((await author.run(calling("postage"))).output).toBe("7\n");
});

test("a ZIP that a browser has renamed still gives its one tool", async () => {
  const author = await newAuthor();
  const archive = zipOf({ "fee/fee.py": "def fee(): return 7" });
  expect((await author.upload("fee (1).zip", archive, { name: "shipping" })).status).toBe(201);
  expect((await author.run(calling("shipping"))).output).toBe("7\n");
});
