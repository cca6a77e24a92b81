import { readFile } from "node:fs/promises";
import { unzipSync } from "fflate";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runs } from "../agents/scripted-agents.ts";
import { fenced, newAuthor, startModelServer, startStack, TOOLS, typedSource, until, zipOf } from "../support/index.ts";
import { inspect, launchBrowser, openConsole } from "./browser.ts";

const DISCOUNT = `from pydantic import BaseModel, Field

class Input(BaseModel):
    subtotal: float = Field(ge=0, description="Before the discount")
    percent: float = Field(ge=0, le=100)

class Output(BaseModel):
    total: float

def handler(input: Input) -> Output:
    print("discounting")
    return Output(total=input.subtotal * (1 - input.percent / 100))
`;
const DECK =
  'from brand_deck import brand_deck\nprint(brand_deck("Q3", [{"heading": "Sales", "bullets": [open("notes.txt").read()]}]))';
const SLOW = { timeout: 180_000 };

const resources = new AsyncDisposableStack();
let stack: Awaited<ReturnType<typeof startStack>>;
let browser: Awaited<ReturnType<typeof launchBrowser>>;
/** Drafts of prompts wait for this. */
let drafting = Promise.resolve();

async function script({ messages }) {
  const [system, last] = [messages[0].content, messages.at(-1)];
  if (system.startsWith("You improve")) return drafting.then(() => ({ status: 418 }));
  if (system.startsWith("You write a Python tool"))
    return `${fenced(typedSource())}\n${fenced('{"name": "built"}', "json")}`;
  if (last.role === "tool") return `The tool says ${last.content}.`;
  if (last.content.includes("discount?")) return { calls: [["calculate_discount", { subtotal: 200, percent: 10 }]] };
  return last.content.includes("q3.pptx")
    ? "Here is **your deck**. <img src=x> ![](http://127.0.0.1:9/x)"
    : runs(DECK, "# tool: brand_deck");
}

beforeAll(async () => {
  browser = resources.use(await launchBrowser());
  stack = resources.use(
    await startStack({ ...resources.use(await startModelServer(script)).settings, TOOLYARD_PRELOAD: "none" }),
  );
}, 300_000);
afterAll(() => resources.disposeAsync());

async function signedIn() {
  const author = await newAuthor({ stack, name: "Author" });
  return Object.assign(await openConsole(browser, stack.urls.agent, author.key), { author });
}

const file = (name: string, content: string | Uint8Array) => ({
  name,
  mimeType: "text/plain",
  buffer: Buffer.from(content),
});

test("a general tool: upload, see its prompt drafted, chat, download the deck", SLOW, async () => {
  await using ui = await signedIn();
  const { page, go, press, see } = ui;
  await see("No tools yet");
  await inspect(page, "tools-empty");
  await page.getByRole("link", { name: "Add a general tool" }).click();
  await page.getByLabel("Tool files").setInputFiles("examples/tools/brand_deck.py");
  await see("System prompt generated");
  expect(await page.getByLabel("Tool name").inputValue()).toBe("brand_deck");
  expect(await page.getByRole("textbox", { name: "System prompt" }).inputValue()).toContain("# tool: brand_deck");
  await see("Prompt for brand_deck");
  await page.getByLabel("Enable by default").check();
  await inspect(page, "add-general-tool");
  await press("Add tool");

  await press("Actions for brand_deck");
  const [source] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("menuitem", { name: "Download" }).click(),
  ]);
  expect(await readFile(await source.path())).toEqual(await readFile("examples/tools/brand_deck.py"));
  await page.getByRole("link", { name: "brand_deck" }).click();
  await see("It has a system prompt");
  await inspect(page, "general-tool");

  await go("Chat");
  await see("Enabled by default: brand_deck");
  await page.getByLabel("Files to add").setInputFiles(file("notes.txt", "Up 12%"));
  await see("notes.txt");
  await page.getByLabel("Message").fill("Make a deck from my notes");
  await page.keyboard.press("Enter");
  const [deck] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "q3.pptx" }).click(),
  ]);
  expect(Buffer.from(unzipSync(await readFile(await deck.path()))["ppt/slides/slide2.xml"]).toString()).toContain(
    "Up 12%",
  );
  await press("Steps (1)");
  await see("from brand_deck import brand_deck");
  await see("<img src=x>");
  await inspect(page, "chat");
});

test("a draft never overwrites what the user typed, and can be cancelled", SLOW, async () => {
  await using ui = await signedIn();
  const { page, press, see } = ui;
  await page.getByRole("link", { name: "Add a general tool" }).click();
  const prompt = page.getByRole("textbox", { name: "System prompt" });
  const pick = (name: string) => page.getByLabel("Tool files").setInputFiles(file(`${name}.py`, `def ${name}(): pass`));
  expect(await page.getByRole("button", { name: "Generate", exact: true }).isDisabled()).toBe(true);

  const held = Promise.withResolvers<void>();
  drafting = held.promise;
  await pick("first");
  await see("Prompt for first");
  await press("Generating…");
  await press("Jobs");
  await see("cancelled");
  await press("Generate");
  await prompt.fill("Mine.");
  expect(await page.getByRole("button", { name: "Add tool" }).isDisabled()).toBe(true);
  held.resolve();
  await see("Your text was kept");
  await pick("second");
  await see("second.py");
  expect(await prompt.inputValue()).toBe("Mine.");
  await press("Regenerate");
  await until(async () => (await prompt.inputValue()).includes("<second>"));
});

test("several files and an unzipped archive become tools, with a notice of what was skipped", SLOW, async () => {
  await using ui = await signedIn();
  const { page, press, see, author } = ui;
  await page.getByRole("link", { name: "Add a general tool" }).click();
  const archive = zipOf({ "two.py": "def two(): pass", "bad-name.py": "" });
  await page.getByLabel("Tool files").setInputFiles([file("one.py", "def one(): pass"), file("more.zip", archive)]);
  await page.getByLabel("Unzip").check();
  await press("Add tools");
  await see("Some files were skipped");
  await see("bad-name.py");
  expect((await author.get(TOOLS)).body).toMatchObject([{ name: "one" }, { name: "two" }]);

  await page.getByRole("link", { name: "Add a general tool" }).click();
  await page.getByText("Paste code").click();
  await page.getByRole("textbox", { name: "Code" }).fill("def pasted(): pass");
  await page.getByLabel("Tool name").fill("pasted");
  await page.getByRole("textbox", { name: "System prompt" }).fill("Call it.");
  await page.getByRole("button", { name: "Add tool" }).press("Enter");
  await page.getByRole("link", { name: "pasted" }).waitFor();
});

test("a typed tool: write, build, test, publish, attach, and see it called", SLOW, async () => {
  await using ui = await signedIn();
  const { page, go, press, see } = ui;
  await press("New typed tool");
  await page.getByRole("textbox", { name: "Name" }).fill("no spaces");
  await page.keyboard.press("Enter");
  await see("must be 1 to 200 letters");
  await inspect(page, "new-typed-tool");
  await page.getByRole("textbox", { name: "Name" }).fill("calculate_discount");
  await press("Create");

  const code = page.getByRole("textbox", { name: "Code" });
  async function release(source: string, version: number) {
    await code.fill(source);
    await press("Save and build");
    await see("This draft is built.");
    expect(await page.getByRole("button", { name: "Publish", exact: true }).isDisabled()).toBe(true);
    await page.getByLabel("subtotal").fill("200");
    await page.getByLabel("percent").fill("110");
    await press("Run test");
    await page.locator("[aria-invalid=true]").waitFor();
    await page.getByLabel("percent").fill("25");
    await press("Run test");
    await see('"total": 150');
    await press("Publish");
    await see(`Version ${version} live`);
  }
  await code.fill("print('importing')\nnonsense");
  await press("Save and build");
  await page.getByLabel("Build log").getByText("importing").waitFor();
  await page.getByRole("alert").getByText("nonsense").waitFor();
  await release(DISCOUNT.replace("discounting", "first try"), 1);
  await release(DISCOUNT, 2);
  await inspect(page, "typed-tool");
  await page.getByRole("tab", { name: "Versions" }).click();
  await page.getByRole("textbox", { name: "Changes" }).getByText("first try").waitFor();
  await inspect(page, "versions");

  await press("Attach to an agent");
  await page.getByRole("combobox", { name: "Agent" }).fill("Clerk");
  await press("Attach");
  await page.getByLabel("percent").selectOption("A fixed value");
  await page.getByLabel("Value of percent").fill("50");
  await page.getByRole("combobox", { name: "Attach a tool" }).click();
  await page.getByRole("option", { name: "calculate_discount" }).click();
  const second = page.getByRole("group", { name: "calculate_discount" }).nth(1);
  await second.getByLabel("Runs").selectOption("On call events");
  for (const name of ["subtotal", "percent"]) {
    await second.getByLabel(name, { exact: true }).selectOption("A fixed value");
    await second.getByLabel(`Value of ${name}`).fill("1");
  }
  await Promise.all([page.waitForResponse((it) => it.request().method() === "PATCH" && it.ok()), press("Save")]);
  await page.getByRole("button", { name: "Save", disabled: true }).and(page.locator(":not([data-loading])")).waitFor();
  await inspect(page, "agent");
  await page.getByRole("main").getByRole("link", { name: "Chat" }).click();
  await page.getByLabel("Message").fill("What is it after the discount?");
  await press("Send");
  await see('The tool says {"total":100.0}');
  await press("Steps (2)");
  await see("on call_start");

  await page.getByRole("combobox", { name: "Agent" }).selectOption("Tool Builder");
  await page.getByLabel("Kind of tool").selectOption("Typed");
  await page.getByLabel("Message").fill("Anything");
  await press("Send");
  await page.getByRole("link", { name: "Open the draft of built" }).click();
  await see("This draft is built.");
  await go("Agents");
  await see("Clerk");
  await inspect(page, "agents");
  await go("Tools");
  await see("calculate_discount");
  await inspect(page, "tools");
});
