/** Keeps the cost of reading a stranger's JSON in proportion: a few megabytes can describe gigabytes of objects. */
import { ToolyardError } from "@toolyard/errors";
import { mapStrings } from "@toolyard/exact-json";
import { formatBytes, MiB } from "@toolyard/settings";
import { z } from "zod";

/** Leaves room for a request's own levels around a tool's arguments, which may be nested 200 deep. */
const MAX_DEPTH = 256;
/** The longest conversation, with each message in parts, has less than half as many. */
export const MAX_VALUES = 250_000;
/** The most that fit in a tool's default 4 MiB of arguments, at two bytes each. */
export const MAX_ARGUMENT_VALUES = 2 ** 21;
/** What stands under these keys goes to a tool as it is, and no schema here looks at its items. */
const ARGUMENT_KEYS = ['"arguments"', '"sample_input"'];
export const MAX_PROBLEMS = 8;
/** An input with more values is checked only up to its first bad item. */
const MAX_VALUES_TO_DESCRIBE = 2000;

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT, SPACE] = [...'"\\,:[]{} '].map(
  (character) => character.charCodeAt(0),
) as [number, number, number, number, number, number, number, number, number];

/**
 * Counts the keys and values inside a JSON text without building any, and refuses one that has too many or is nested
 * too deep. Whether the text is JSON at all is left to the parser. `name` begins the error's message.
 */
export function countValues(text: string, name: string, maxArgumentValues = MAX_ARGUMENT_VALUES): number {
  let [values, argumentValues, depth, stringStart, keyLength, previous] = [0, 0, 0, 0, 0, 0];
  /** The depth of the object whose arguments are being read, if any are. */
  let argumentsDepth = Number.POSITIVE_INFINITY;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code <= SPACE) continue;
    const closes = code === CLOSE_LIST || code === CLOSE_OBJECT;
    if ((closes || code === COMMA) && depth === argumentsDepth) argumentsDepth = Number.POSITIVE_INFINITY;
    if (!closes && (previous === COMMA || previous === COLON || previous === OPEN_LIST || previous === OPEN_OBJECT)) {
      if (depth <= argumentsDepth && ++values > MAX_VALUES) throw tooMany(name);
      if (depth > argumentsDepth && ++argumentValues > maxArgumentValues)
        throw tooManyArguments(name, maxArgumentValues);
    }
    previous = code;
    if (code === QUOTE) {
      stringStart = at;
      at = endOfString(text, at);
      keyLength = at - stringStart - 1;
    } else if (code === COLON) {
      // A key costs more than a value does, and takes at least three more bytes.
      if (depth > argumentsDepth) argumentValues += Math.min(keyLength + 1, 4) / 2;
      if (depth < argumentsDepth && isArgumentKey(text, stringStart)) argumentsDepth = depth;
    } else if (closes) depth--;
    else if ((code === OPEN_LIST || code === OPEN_OBJECT) && ++depth > MAX_DEPTH)
      throw new ToolyardError("invalid_request", `${name} is nested too deep: values may be nested at most 200 deep.`);
  }
  return values + argumentValues;
}

function isArgumentKey(text: string, start: number): boolean {
  return ARGUMENT_KEYS.some((key) => text.startsWith(key, start));
}

function endOfString(text: string, start: number): number {
  let at = start + 1;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) break;
    if (code === BACKSLASH) at++;
  }
  return at;
}

function tooMany(name: string): ToolyardError {
  return new ToolyardError(
    "invalid_request",
    `${name} may hold at most ${MAX_VALUES.toLocaleString("en")} JSON keys and values.`,
  );
}

function tooManyArguments(name: string, limit: number): ToolyardError {
  return new ToolyardError(
    "invalid_request",
    `${name} has more arguments than ${formatBytes(2 * limit)} of JSON can hold.`,
  );
}

/** Like `safeParse`, but tells only of the first problems. zod would describe every bad item of a long list. */
export function safeParseBounded<T>(
  schema: z.ZodType<T>,
  input: unknown,
  options: z.core.ParseContext<z.core.$ZodIssue> = {},
): { data: T; issues?: undefined } | { data?: undefined; issues: z.core.$ZodIssue[] } {
  // These are the steps of `safeParse`, with the option that makes zod's `validate` stop early.
  const run = (abortEarly: boolean): z.core.ParsePayload =>
    schema._zod.run({ value: input, issues: [] }, { ...options, async: false, abortEarly }) as z.core.ParsePayload;
  const first = run(true);
  if (first.issues.length === 0) return { data: first.value as T };
  const issues = (isSmall(input) ? run(false) : first).issues.slice(0, MAX_PROBLEMS);
  return { issues: issues.map((issue) => z.core.util.finalizeIssue(issue, options, z.config())) };
}

function isSmall(input: unknown): boolean {
  const values = [input];
  for (const value of values) {
    if (typeof value !== "object" || value === null) continue;
    const items = Array.isArray(value) ? value : Object.values(value);
    if (values.length + items.length > MAX_VALUES_TO_DESCRIBE) return false;
    values.push(...items);
  }
  return true;
}

/** As much as a tool's arguments or a conversation may hold. */
const MAX_FILLED_LENGTH = 4 * MiB;

/**
 * Replaces the placeholders in a JSON value's strings. `pattern` captures a name, and one without a value stays as it is
 * written. A short text can name a long value thousands of times, so what is put in is limited.
 */
export function fillPlaceholders(
  value: unknown,
  pattern: RegExp,
  lookUp: (name: string) => string | undefined,
): unknown {
  let length = 0;
  const fill = (written: string, name: string): string => {
    const filling = lookUp(name) ?? written;
    length += filling.length;
    if (length <= MAX_FILLED_LENGTH) return filling;
    const message = `With ${written.slice(0, 200)} and the other variables filled in, the text is larger than ${formatBytes(MAX_FILLED_LENGTH)}.`;
    throw new ToolyardError("too_large", message);
  };
  return mapStrings(value, (text) => text.replace(pattern, fill));
}
