import { existsSync, globSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { AxeBuilder } from "@axe-core/playwright";
import { type Browser, chromium, type Page } from "playwright-core";
import { expect } from "vitest";
import { setUp } from "../../scripts/set-up/launch.js";
import { findProgram } from "../../scripts/set-up/programs.js";
import { ensureDebianPackages } from "./debian.ts";

const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

/** The Chromium on PATH, or else Debian's, unpacked into the cache. */
export async function launchBrowser(): Promise<Browser> {
  const installed = findProgram("chromium");
  if (installed) return chromium.launch({ executablePath: installed, args: QUIET });
  const root = await ensureDebianPackages(
    ["chromium", "fonts-dejavu-core", "fonts-liberation"],
    join((await setUp()).TOOLYARD_CACHE, "debian-chromium"),
  );
  const fonts = join(root, "fonts.conf");
  const families = Object.entries({ "sans-serif": "Liberation Sans", monospace: "Liberation Mono" });
  const aliases = families.map(
    ([generic, family]) => `<alias><family>${generic}</family><prefer><family>${family}</family></prefer></alias>`,
  );
  if (!existsSync(fonts))
    writeFileSync(
      fonts,
      `<fontconfig><dir>${root}/usr/share/fonts</dir><cachedir>${root}/font-cache</cachedir>${aliases.join("")}</fontconfig>`,
    );
  const libraries = globSync(join(root, "{,usr/}lib/*-linux-gnu{,/pulseaudio}")).join(":");
  const env = { ...process.env, LD_LIBRARY_PATH: libraries, FONTCONFIG_FILE: fonts };
  return chromium.launch({ executablePath: join(root, "usr/lib/chromium/chromium"), args: QUIET, env });
}

/** A signed-in page. Disposing of it fails if the page has thrown, broken its policy or asked another origin. */
export async function openConsole(browser: Browser, url: string, key: string) {
  const context = await browser.newContext({ viewport: { width: 1360, height: 860 }, reducedMotion: "reduce" });
  const page = await context.newPage();
  const faults: string[] = [];
  page.setDefaultTimeout(20_000);
  page.on("pageerror", ({ message }) => faults.push(message));
  page.on("console", (message) => message.text().includes("Content Security Policy") && faults.push(message.text()));
  page.on("request", (request) => request.url().includes(url) || faults.push(request.url()));
  await page.goto(url);
  await page.getByLabel("API key").fill(key);
  await page.keyboard.press("Enter");
  await page.getByRole("button", { name: "Sign out" }).waitFor();
  return {
    page,
    faults,
    go: (label: string) => page.getByRole("navigation").getByRole("link", { name: label }).click(),
    press: (name: string | RegExp) => page.getByRole("button", { name, exact: true }).last().click(),
    see: (text: string | RegExp) => page.getByText(text).first().waitFor(),
    async [Symbol.asyncDispose]() {
      await context.close();
      expect(faults).toEqual([]);
    },
  };
}

/** Checks the page with axe, in both themes. CONSOLE_SCREENSHOTS names a folder for pictures of it, also narrow. */
export async function inspect(page: Page, name: string) {
  const [folder, wide] = [process.env.CONSOLE_SCREENSHOTS, page.viewportSize()];
  for (const colorScheme of ["dark", "light"] as const) {
    await page.emulateMedia({ colorScheme });
    await page.locator(`html[data-mantine-color-scheme=${colorScheme}]`).waitFor();
    await page.evaluate(() =>
      Promise.allSettled(
        document
          .getAnimations()
          .filter((it) => it instanceof CSSTransition)
          .map(({ finished }) => finished),
      ),
    );
    const { violations } = await new AxeBuilder({ page })
      .setLegacyMode()
      .options({ iframes: false, resultTypes: ["violations"] })
      .analyze();
    const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
    expect
      .soft(
        serious.flatMap(({ id, nodes }) => nodes.map((it) => `${id}: ${it.html.slice(0, 160)} ${it.failureSummary}`)),
        `${name}, ${colorScheme}`,
      )
      .toEqual([]);
    for (const size of folder ? [{ width: 390, height: 800 }, wide] : []) {
      await page.setViewportSize(size);
      await page.screenshot({
        path: join(folder, `${name}-${colorScheme}-${size.width}.png`),
        fullPage: true,
        animations: "disabled",
      });
    }
  }
}
