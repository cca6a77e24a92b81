import { globSync } from "node:fs";
import { expect, test } from "vitest";
import { generatedPages } from "../../scripts/docs/pages.ts";
import { ROOT } from "../../scripts/set-up/launch.js";
import { readPage } from "./markdown.ts";

const pages = await generatedPages();

test.each(Object.keys(pages))("%s is as the code has it", (path) => {
  expect(readPage(path), "Run `npm run docs`").toBe(pages[path]);
});

test("every setting that the manual names exists", () => {
  const namesIn = (text: string) => new Set(text.match(/\bTOOLYARD_\w+/g));
  const manual = globSync(["*.md", "docs/*.md"], { cwd: ROOT }).map(readPage).join("\n");
  const unknown = namesIn(manual).difference(namesIn(Object.values(pages).join("\n")));
  // The client commands and `nats-config` read these without a schema.
  expect([...unknown].filter((name) => !/^TOOLYARD_(URL$|KEY$|NATS_PASSWORD_)/.test(name))).toEqual([]);
});
