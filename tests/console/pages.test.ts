import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test } from "vitest";
import { api, newAuthor, startStack, until } from "../support/index.ts";
import { inspect, launchBrowser, openConsole } from "./browser.ts";

const SLOW = { timeout: 180_000 };
const resources = new AsyncDisposableStack();
let stack: Awaited<ReturnType<typeof startStack>>;
let browser: Awaited<ReturnType<typeof launchBrowser>>;

beforeAll(async () => {
  browser = resources.use(await launchBrowser());
  stack = resources.use(await startStack({ TOOLYARD_PRELOAD: "none" }));
}, 300_000);
afterAll(() => resources.disposeAsync());

test(
  "the playground streams, shows what was made without trusting it, and its request can be copied",
  SLOW,
  async () => {
    await using ui = await openConsole(browser, stack.urls.agent, stack.adminKey);
    const { page, go, press, see } = ui;
    await go("Playground");
    await press("Run");
    await page.getByRole("img", { name: "figure-1.png" }).waitFor();
    await inspect(page, "playground");

    const code = page.getByRole("textbox", { name: "Code" });
    const output = page.getByRole("figure", { name: "Output" });
    await code.fill(
      `print("it's <b>text</b>")\nclass Page:\n    def _repr_html_(self): return "<p>framed</p><script>parent.document.title = 'taken'</script>"\ndisplay(Page())`,
    );
    await page.keyboard.press("Control+Enter");
    await output.getByText("it's <b>text</b>").waitFor();
    await page.frameLocator("iframe").getByText("framed").waitFor();
    expect(await page.title()).toBe("Playground · Toolyard");
    const command = await page.getByRole("figure", { name: "As curl" }).textContent();
    const { stdout } = await promisify(execFile)("sh", ["-c", command], {
      env: { ...process.env, TOOLYARD_KEY: stack.adminKey },
    });
    expect(JSON.parse(stdout).output).toBe("it's <b>text</b>\n");

    await code.fill("import time\nprint('so far')\ntime.sleep(60)");
    await press("Run");
    await output.getByText("so far").waitFor();
    await go("Executions");
    await press("Cancel");
    await page.getByLabel("Status").selectOption("cancelled");
    await until(async () => (await page.getByRole("row").count()) === 2);
    await page.getByLabel("Status").selectOption("Any");
    await page.getByRole("cell", { name: "succeeded" }).first().waitFor();
    await inspect(page, "executions");
    await page
      .getByRole("link", { name: /^exec-/ })
      .first()
      .click();
    await see("time.sleep(60)");
    await inspect(page, "execution");
  },
);

test("an operator manages secrets, keys and pools, and reads the trail and the reference", SLOW, async () => {
  await using ui = await openConsole(browser, stack.urls.agent, stack.adminKey);
  const { page, go, press, see } = ui;
  await go("Vault");
  await press("New secret");
  await page.getByRole("textbox", { name: "Name" }).fill("CRM_KEY");
  await page.getByRole("textbox", { name: "Value" }).fill("hidden-value");
  await press("Save");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await see("Hidden");
  await inspect(page, "vault");

  await go("Keys");
  await press("New key");
  await page.getByRole("textbox", { name: "Name" }).fill("evals");
  await press("Create");
  const key = await page.getByRole("figure", { name: /shown only this once/ }).textContent();
  const statusOfKey = async () => (await api(key, stack.urls.agent).get("/v1/session")).status;
  expect(await statusOfKey()).toBe(200);
  await page.keyboard.press("Escape");
  await page.getByRole("dialog").waitFor({ state: "detached" });
  await inspect(page, "keys");
  await press("Actions for evals");
  await page.getByRole("menuitem", { name: "Revoke" }).click();
  await press("Revoke");
  await until(async () => (await statusOfKey()) === 401);

  await go("Pools");
  await press("Drain");
  await page.getByRole("dialog").getByRole("button", { name: "Drain" }).click();
  await see("draining");
  await press("Resume");
  await page.getByText("accepting").waitFor();
  await inspect(page, "pools");

  await go("Audit trail");
  await page.getByRole("cell", { name: "key.revoked" }).waitFor();
  await inspect(page, "audit");
  await go("API reference");
  await page.getByLabel("Search routes").fill("/v1/containers");
  await press(/POST.*Make a container/);
  await see("memory_limit?");
  await inspect(page, "reference");
  await go("Vault");
  await press("Sign out");
  await see("Sign in to Toolyard");
  await inspect(page, "sign-in");
  expect(await page.context().cookies()).toEqual([]);
});

test("the cookie is out of scripts' reach, and works only from the console's own pages", async () => {
  const { key } = await newAuthor({ stack });
  const visitor = api(undefined, stack.urls.agent);
  const own = { "x-toolyard-console": "1" };
  expect((await visitor.post("/v1/session", { key })).status).toBe(403);
  const setCookie = (await visitor.post("/v1/session", { key }, { headers: own })).headers.get("set-cookie");
  expect(setCookie).toMatch(/HttpOnly.*SameSite=Strict/);
  const cookie = setCookie.split(";")[0];
  const statusWith = async (headers) =>
    (await visitor.post("/v1/containers", { name: "a" }, { headers: { cookie, ...headers } })).status;
  expect(await statusWith(own)).toBe(200);
  expect([await statusWith({}), await statusWith({ ...own, "sec-fetch-site": "same-site" })]).toEqual([403, 403]);
  expect((await visitor.get("/v1/files", { headers: { cookie, "sec-fetch-site": "cross-site" } })).status).toBe(403);
  expect((await visitor.get("/docs")).headers.get("content-security-policy")).toContain("default-src 'self'");
});
