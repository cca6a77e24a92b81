import { existsSync, globSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../../scripts/set-up/launch.js";
import { anchorsOf, linksOf } from "./markdown.ts";

const pages = globSync(["*.md", "{docs,examples}/**/*.md"], { cwd: ROOT });

function resolves(page: string, link: string): boolean {
  const [path, anchor] = link.split("#");
  const target = path ? join(dirname(page), path) : page;
  return existsSync(join(ROOT, target)) && (!anchor || anchorsOf(target).includes(anchor));
}

test("every relative link leads to a file, and to its heading", () => {
  const links = pages.flatMap((page) => linksOf(page).map((link) => ({ page, link })));
  const relative = links.filter(({ link }) => !URL.canParse(link));
  expect(relative.length).toBeGreaterThan(50);
  expect(relative.filter(({ page, link }) => !resolves(page, link))).toEqual([]);
});

test("the README links to every page of the manual", () => {
  const linked = linksOf("README.md");
  expect(pages.filter((page) => page.startsWith("docs/") && !linked.includes(page))).toEqual([]);
});
