import { afterAll, beforeAll, expect, test } from "vitest";
import { newAuthor, SECRETS, sharedStack, TOOLS } from "../support/index.ts";
import { launchBrowser, openConsole } from "./browser.ts";

const SLOW = { timeout: 120_000 };
let browser: Awaited<ReturnType<typeof launchBrowser>>;

beforeAll(async () => {
  browser = await launchBrowser();
}, 300_000);
afterAll(() => browser.close());

const fee = (value: number) => `def fee():\n    return ${value}\n`;
const file = (name: string, content: string) => ({ name, mimeType: "text/plain", buffer: Buffer.from(content) });
const open = ({ key }) => openConsole(browser, sharedStack().urls.agent, key);

test("a stale page erases nothing that a colleague has saved", SLOW, async () => {
  const author = await newAuthor();
  await author.upload("fee.py", fee(1));
  await author.post("/v1/agents", { name: "clerk" });
  await author.addSecret("REGION", "north", "variable");
  await using ui = await open(author);
  const { page, go, press, see } = ui;

  await page.getByRole("link", { name: "fee" }).click();
  await page.getByRole("tab", { name: "Versions" }).click();
  await press("Actions for version 1");
  await page.getByRole("menuitem", { name: "Restore as the draft" }).click();
  await author.patch(`${TOOLS}/fee`, { code_src: fee(2), publish: false });
  await press("Restore");
  await see("someone has edited it");
  expect((await author.get(`${TOOLS}/fee`)).body.code_src).toBe(fee(2));
  await press("Keep");

  await go("Vault");
  await press("Actions for REGION");
  await page.getByRole("menuitem").first().click();
  await page.getByRole("textbox", { name: "Description" }).fill("Where");
  await author.patch(`${SECRETS}/REGION`, { value: "south" });
  await press("Save");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  expect((await author.get(`${SECRETS}/REGION`)).body).toMatchObject({ value: "south", description: "Where" });

  await go("Agents");
  await page.getByRole("link", { name: "clerk" }).click();
  const prompt = page.getByRole("textbox", { name: "System prompt" });
  await prompt.fill("Mine");
  await author.patch("/v1/agents/clerk", { system_prompt: "Theirs" });
  // The second try comes after the page has fetched the agent again.
  for (let tries = 0; tries < 2; tries++) {
    const [saved] = await Promise.all([page.waitForResponse((it) => it.request().method() === "PATCH"), press("Save")]);
    expect(saved.status()).toBe(409);
    await see("someone has edited it");
  }
  expect([(await author.get("/v1/agents/clerk")).body.system_prompt, await prompt.inputValue()]).toEqual([
    "Theirs",
    "Mine",
  ]);
});

test("replacing a general tool keeps what the user does not change", SLOW, async () => {
  const author = await newAuthor();
  await author.addSecret("TOKEN", "not-a-real-one");
  const own = { system_prompt: "Edited.", enable_by_default: true, description: "Fees", declared_secrets: ["TOKEN"] };
  await author.upload("fee.py", fee(1), own);
  const read = async () => (await author.get(`${TOOLS}/fee`)).body;
  await using ui = await open(author);
  const { page, press, see } = ui;
  async function replaceWith(...files) {
    await page.getByRole("link", { name: "Add a general tool" }).click();
    await page.getByLabel("Tool files").setInputFiles(files);
    await page.getByLabel("Replace a tool").check();
  }
  async function submit() {
    await press(/^Add tools?$/);
    await page.getByRole("link", { name: "fee" }).waitFor();
  }

  await replaceWith(file("fee.py", fee(2)));
  await see("The tool keeps this prompt");
  expect(await page.getByLabel("Enable by default").isChecked()).toBe(true);
  await author.patch(`${TOOLS}/fee`, { code_src: fee(9) });
  await press("Add tool");
  await see("someone has edited it");
  await submit();
  expect(await read()).toMatchObject({ ...own, code_src: fee(2) });

  await replaceWith(file("fee.py", fee(3)), file("other.py", "def other(): pass"));
  await submit();
  expect(await read()).toMatchObject({ ...own, code_src: fee(3) });

  await replaceWith(file("fee.py", fee(4)));
  await see("The tool keeps this prompt");
  await page.getByLabel("Enable by default").uncheck();
  await page.getByRole("textbox", { name: "System prompt" }).fill("New.");
  await submit();
  expect(await read()).toMatchObject({ ...own, enable_by_default: false, system_prompt: "New." });
});

test("a tab never acts as the key with which another tab has signed in", SLOW, async () => {
  const [first, second] = [await newAuthor(), await newAuthor()];
  await first.upload("fee.py", fee(1));
  await using ui = await open(first);
  const { page, go, press, see } = ui;
  await press("Actions for fee");
  const link = await page.getByRole("menuitem", { name: "Download" }).getAttribute("href");
  await page.keyboard.press("Escape");
  await go("Playground");
  await page.getByLabel("Files to add").waitFor({ state: "attached" });

  const other = await page.context().newPage();
  await other.goto(sharedStack().urls.agent);
  await other.getByRole("button", { name: "Sign out" }).click();
  await other.getByLabel("API key").fill(second.key);
  await other.keyboard.press("Enter");
  await other.getByText("No tools yet").waitFor();

  await page.getByLabel("Files to add").setInputFiles(file("private.txt", "For the first"));
  await see("another tab has signed in");
  expect((await second.get("/v1/files")).body.data).toEqual([]);
  const statusOfLink = () => page.evaluate(async (url) => (await fetch(url)).status, link);
  expect(await statusOfLink()).toBe(401);

  await page.getByLabel("API key").fill(first.key);
  await press("Sign in");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  expect(await statusOfLink()).toBe(200);
});
