/** YAML, and so JSON too, with each number kept as it was written: 2^53 + 1, and 1.0. */
import { LineCounter, parseDocument, type ScalarTag, stringify, visit } from "yaml";

/** Node has these, but TypeScript's library does not describe them yet. */
const json = JSON as typeof JSON & { rawJSON(text: string): object; isRawJSON(value: unknown): boolean };

const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?$/;

const exactNumberTag: ScalarTag = {
  tag: "tag:yaml.org,2002:float",
  default: true,
  identify: json.isRawJSON,
  resolve: json.rawJSON,
  stringify: ({ value }) => JSON.stringify(value),
};

/** `JSON.stringify` gives the result's numbers back digit for digit. `place` names the text in errors. */
export function readExact(text: string, place: string): unknown {
  const lineCounter = new LineCounter();
  const document = parseDocument(text, { stringKeys: true, lineCounter });
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) throw new Error(`${place}: ${problem.message}`);
  visit(document, {
    Scalar(_, scalar) {
      const { value, source = "", range } = scalar;
      if (typeof value !== "number" || (String(value) === source && Number.isFinite(value))) return;
      // Such as a postcode of 01234, which YAML would turn into 1234.
      if (!JSON_NUMBER.test(source)) {
        const { line } = lineCounter.linePos(range?.[0] ?? 0);
        throw new Error(`${place}, line ${line}: write ${source} as a plain decimal number, or quote it.`);
      }
      scalar.value = json.rawJSON(source);
    },
  });
  return document.toJS();
}

export function writeExact(value: unknown): string {
  return stringify(value, { customTags: [exactNumberTag], lineWidth: 0, aliasDuplicateObjects: false });
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}
