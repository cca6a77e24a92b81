import { readFileSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../scripts/set-up/launch.js";

const FENCE = /^(`{3,})(\w*)\n(.*?)^\1$/gms;

export interface Example {
  language: string;
  code: string;
  /** The `text` block that follows it. */
  output: string | undefined;
}

export function readPage(path: string): string {
  return readFileSync(join(ROOT, path), "utf8");
}

export function examplesOf(path: string): Example[] {
  const fences = [...readPage(path).matchAll(FENCE)].map(([, , language = "", code = ""]) => ({ language, code }));
  return fences.flatMap((fence, at) => {
    const next = fences[at + 1];
    return fence.language === "text" ? [] : { ...fence, output: next?.language === "text" ? next.code : undefined };
  });
}

/** The first example on a page that holds this text. */
export function exampleWith(path: string, text: string): Example {
  const example = examplesOf(path).find(({ code }) => code.includes(text));
  if (!example) throw new Error(`${path} has no example with ${text}`);
  return example;
}

/** Matches output as a page shows it: `...` is anything, and white space may differ, so that long lines can wrap. */
export function asShown(output: string): RegExp {
  const literal = (part: string) => part.trim().split(/\s+/).map(RegExp.escape).join("\\s*");
  return new RegExp(`^\\s*${output.split("...").map(literal).join(".*")}\\s*$`, "s");
}

export function linksOf(path: string): string[] {
  const prose = readPage(path)
    .replace(FENCE, "")
    .replace(/`[^`\n]*`/g, "");
  return [...prose.matchAll(/\]\(([^)\s]+)\)/g)].map(([, target = ""]) => target);
}

/** As GitHub makes them from headings. */
export function anchorsOf(path: string): string[] {
  const headings = readPage(path)
    .replace(FENCE, "")
    .matchAll(/^#+ (.+)$/gm);
  return [...headings].map(([, title = ""]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );
}
