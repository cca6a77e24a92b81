import { afterAll, beforeAll, expect, test } from "vitest";
import { api, newAuthor, newKey, sharedStack, TOOLS, until } from "../support/index.ts";
import { launchBrowser, openConsole } from "./browser.ts";

const SLOW = { timeout: 120_000 };
let browser: Awaited<ReturnType<typeof launchBrowser>>;

beforeAll(async () => {
  browser = await launchBrowser();
}, 300_000);
afterAll(() => browser.close());

test("Back keeps a search, asks before it drops edits, and closes a dialog", SLOW, async () => {
  const { key } = await newAuthor();
  const url = sharedStack().urls.agent;
  for (const name of ["wanted", "other"]) await api(key, url).post("/v1/agents/tools", { name, tool_type: "code" });
  await using ui = await openConsole(browser, url, key);
  const { page, go, press } = ui;
  await page.getByLabel("Search tools").fill("want");
  await page.getByRole("link", { name: "other" }).waitFor({ state: "detached" });
  await page.getByRole("link", { name: "wanted" }).click();
  const code = page.getByRole("textbox", { name: "Code" });
  await code.fill("unsaved = True");
  await page.getByRole("button", { name: "Save and build" }).waitFor();

  const goBack = (answer: "accept" | "dismiss") =>
    Promise.all([page.waitForEvent("dialog").then((it) => it[answer]()), page.evaluate("history.back()")]);
  await goBack("dismiss");
  expect(await code.textContent()).toBe("unsaved = True");
  // A browser lets a page stop Back only once for each thing that the user does.
  await code.click();
  await goBack("accept");
  expect(await page.getByLabel("Search tools").inputValue()).toBe("want");
  await page.reload();
  expect(await page.getByLabel("Search tools").inputValue()).toBe("want");

  await go("Vault");
  await press("New secret");
  await page.getByRole("dialog").waitFor();
  await page.goBack();
  await page.getByRole("dialog").waitFor({ state: "detached" });
});

test("a page whose script cannot be fetched says so, and the others still work", SLOW, async () => {
  const { key } = await newKey({ scopes: ["configure"] });
  await using ui = await openConsole(browser, sharedStack().urls.agent, key);
  const { page, go, see } = ui;
  await page.route("**/vault-page*", (route) => route.abort());
  await go("Vault");
  await page.getByRole("button", { name: "Reload" }).waitFor();
  expect(await page.getByRole("heading").textContent()).toBe("This page cannot be shown");
  await go("Agents");
  await see("No agents yet");
});

test("the playground keeps its code through a reload, but not after signing out", SLOW, async () => {
  const { key } = await newKey({ scopes: ["execute"] });
  await using ui = await openConsole(browser, sharedStack().urls.agent, key);
  const { page, press, see } = ui;
  const code = page.getByRole("textbox", { name: "Code" });
  await code.fill("print('mine')");
  await page.getByRole("figure", { name: "As curl" }).getByText("mine").waitFor();
  await page.reload();
  expect(await code.textContent()).toBe("print('mine')");
  await press("Sign out");
  await see("Sign in to Toolyard");
  expect(await page.evaluate("sessionStorage.length")).toBe(0);
});

test("unsaved edits outlast the session, for the same key only", SLOW, async () => {
  const author = await newAuthor();
  const colleague = await newAuthor({ workspace: author.workspace });
  const { id } = await author.create("", { name: "edited" });
  await using ui = await openConsole(browser, sharedStack().urls.agent, author.key);
  const { page, press } = ui;
  await page.getByRole("link", { name: "edited" }).click();
  const description = page.getByRole("textbox", { name: "Description" });
  async function saveTooLate(text: string, key: string) {
    await description.fill(text);
    await page.context().clearCookies();
    await press("Save");
    await page.getByLabel("API key").fill(key);
    expect(await description.isVisible()).toBe(false);
    await press("Sign in");
  }

  await saveTooLate("Kept", author.key);
  expect(await description.inputValue()).toBe("Kept");
  await press("Save");
  await until(async () => (await author.get(`${TOOLS}/${id}`)).body.description === "Kept");
  await page.locator("button[data-loading]").waitFor({ state: "detached" });
  await saveTooLate("Private", colleague.key);
  expect(await description.inputValue()).toBe("Kept");
});

test("the page of an unknown tool or agent has a heading", SLOW, async () => {
  const url = sharedStack().urls.agent;
  await using ui = await openConsole(browser, url, (await newAuthor()).key);
  for (const kind of ["tool", "agent"]) {
    await ui.page.goto(`${url}/console/${kind}s/nothing`);
    await ui.see(`No ${kind} has the id or name "nothing"`);
    expect(await ui.page.getByRole("heading").allTextContents()).toEqual(["Not found"]);
  }
});

test("pickers offer a published tool that comes after a page of drafts", SLOW, async () => {
  const author = await newAuthor();
  await Promise.all(Array.from({ length: 200 }, (_, index) => author.create("", { name: `draft_${index}` })));
  await author.upload("usual.py", "def usual(): pass", { enable_by_default: true });
  await using ui = await openConsole(browser, sharedStack().urls.agent, author.key);
  await ui.go("Chat");
  await ui.see("Enabled by default: usual");
  await ui.page.getByRole("combobox", { name: "Tools" }).click();
  expect(await ui.page.getByRole("option", { name: "usual" }).textContent()).toBe("usual");
});

test("agents past the API's first page are listed", SLOW, async () => {
  const author = await newAuthor();
  for (let number = 100; number <= 300; number++) await author.post("/v1/agents", { name: `agent_${number}` });
  await using ui = await openConsole(browser, sharedStack().urls.agent, author.key);
  await ui.go("Agents");
  await ui.page.getByRole("link", { name: "agent_300" }).waitFor();
  expect(await ui.page.getByRole("link", { name: /^agent_/ }).count()).toBe(201);
});
