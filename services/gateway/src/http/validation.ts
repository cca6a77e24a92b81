import { setImmediate } from "node:timers/promises";
import { ToolyardError } from "@toolyard/errors";
import {
  countValues,
  MAX_ARGUMENT_VALUES,
  MAX_PROBLEMS,
  MAX_VALUES,
  safeParseBounded,
} from "@toolyard/jobs/json-bounds";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { z } from "zod";
import { type Account, VALUE_BYTES } from "../memory/request-memory.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    /** For a body with values for a tool, whose numbers must keep every digit. */
    readJson?: (text: string) => unknown;
  }
}

const MAX_KEY_LENGTH = 200;
const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Takes JSON bodies and no others. An empty one counts as none, since some clients label every request as JSON. */
export function readJsonBodies(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser("application/json", { parseAs: "buffer" }, readBody);
}

async function readBody({ exchange, routeOptions }: FastifyRequest, bytes: Buffer): Promise<unknown> {
  if (exchange.arriving) {
    using _arriving = exchange.arriving;
    await exchange.account?.reserve("bodies", bytes.length);
  }
  if (bytes.length === 0) return undefined;
  try {
    const { readJson } = routeOptions.config;
    const text = utf8.decode(bytes);
    await admitJson(text, "The body", readJson ? routeOptions.bodyLimit : 0, exchange.account);
    return (readJson ?? JSON.parse)(text);
  } catch (error) {
    if (error instanceof ToolyardError) throw error;
    throw new ToolyardError("invalid_request", `The body is not valid JSON: ${(error as Error).message}`);
  }
}

/**
 * Checks that a caller's JSON is within bounds, and waits until there is room for what parsing will make of it.
 * `argumentBytes` is the most that a tool's arguments in it can take, and 0 if it is to have none.
 */
export async function admitJson(text: string, name: string, argumentBytes: number, account?: Account): Promise<void> {
  // An operator who allows larger requests than the default allows more arguments in proportion.
  const maxArguments = argumentBytes ? Math.max(MAX_ARGUMENT_VALUES, Math.floor(argumentBytes / 8)) : MAX_VALUES;
  const values = countValues(text, name, maxArguments);
  // Other requests get a turn between the steps of a large one.
  if (await account?.reserve("values", values * VALUE_BYTES)) await setImmediate();
}

/** Requests are checked against their schemas. Answers are checked by the type checker, which costs a request nothing. */
export function validateWithZod(app: FastifyInstance): void {
  app.setValidatorCompiler<z.ZodType>(({ schema }) => (input) => {
    try {
      return { value: parseInput(schema, input) };
    } catch (error) {
      return { error: error as Error };
    }
  });
  // Other stray parameters are passed over. A save that passed over this one would erase somebody's work.
  app.addHook("preValidation", ({ query, routeOptions }, _reply, done) => {
    const param = "expected_revision";
    const declared = routeOptions.schema?.querystring as z.ZodObject | undefined;
    if (!(param in (query as object)) || declared?.shape?.[param]) return done();
    done(
      new ToolyardError("invalid_request", `This route does not take ${param} in the query. Send it in the body.`, {
        param,
      }),
    );
  });
  app.setSerializerCompiler(() => (answer) => JSON.stringify(answer));
}

/** Fails with an error that names the fields at fault. `at` is where the input stands in the request. */
export function parseInput<T>(schema: z.ZodType<T>, input: unknown, at: PropertyKey[] = []): T {
  const parsed = safeParseBounded(schema, input, {
    error: (issue) => (issue.input === undefined ? "is required" : undefined),
  });
  if (!parsed.issues) return parsed.data;
  const fields = parsed.issues
    .flatMap((issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys
            .slice(0, MAX_PROBLEMS)
            .map((key) => ({ path: [...issue.path, key], message: "Extra inputs are not permitted" }))
        : issue,
    )
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => ({ path: z.core.toDotPath([...at, ...path.map(shortened)]), message }));
  const message = fields.map(({ path, message }) => `${path || "The request"}: ${message}`).join("; ");
  throw new ToolyardError("invalid_request", message, { param: fields[0]?.path || undefined, fields });
}

/** A key can be as long as the request. */
function shortened(key: PropertyKey): PropertyKey {
  return typeof key === "string" && key.length > MAX_KEY_LENGTH
    ? `${key.slice(0, MAX_KEY_LENGTH).toWellFormed()}…`
    : key;
}

/** A list whose length is checked before its items. */
export function listOf<Item extends z.ZodType>(item: Item, max: number): z.ZodType<z.output<Item>[]> {
  return z.preprocess((input, context) => {
    if (Array.isArray(input) && input.length > max) context.addIssue(`may hold at most ${max} items`);
    return input;
  }, z.array(item).max(max));
}
