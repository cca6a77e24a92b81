import { ToolyardError } from "@toolyard/errors";
import type { FastifyInstance } from "fastify";
import { z } from "zod";

declare module "fastify" {
  interface FastifyContextConfig {
    /** For a body with values for a tool, whose numbers must keep every digit. */
    readJson?: (text: string) => unknown;
  }
}

const MAX_PROBLEMS = 8;
const utf8 = new TextDecoder("utf-8", { fatal: true });

/** Takes JSON bodies and no others. An empty one counts as none, since some clients label every request as JSON. */
export function readJsonBodies(app: FastifyInstance): void {
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<Buffer>("application/json", { parseAs: "buffer" }, (request, bytes, done) => {
    const parse = request.routeOptions.config.readJson ?? JSON.parse;
    let body: unknown;
    try {
      body = bytes.length > 0 ? parse(utf8.decode(bytes)) : undefined;
    } catch (error) {
      return done(new ToolyardError("invalid_request", `The body is not valid JSON: ${(error as Error).message}`));
    }
    done(null, body);
  });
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
  app.setSerializerCompiler(() => (answer) => JSON.stringify(answer));
}

/** Fails with an error that names the fields at fault. `at` is where the input stands in the request. */
export function parseInput<T>(schema: z.ZodType<T>, input: unknown, at: PropertyKey[] = []): T {
  const parsed = schema.safeParse(input, { error: (issue) => (issue.input === undefined ? "is required" : undefined) });
  if (parsed.success) return parsed.data;
  const fields = parsed.error.issues
    .flatMap((issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys
            .slice(0, MAX_PROBLEMS)
            .map((key) => ({ path: [...issue.path, key], message: "Extra inputs are not permitted" }))
        : issue,
    )
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => ({ path: z.core.toDotPath([...at, ...path]), message }));
  const message = fields.map(({ path, message }) => `${path || "The request"}: ${message}`).join("; ");
  throw new ToolyardError("invalid_request", message, { param: fields[0]?.path || undefined, fields });
}

/** Checks the length before the items: zod would otherwise describe each of millions of bad ones. */
export function listOf<Item extends z.ZodType>(item: Item, max: number): z.ZodType<z.output<Item>[]> {
  return z.preprocess((input, context) => {
    if (Array.isArray(input) && input.length > max) context.addIssue(`may hold at most ${max} items`);
    return input;
  }, z.array(item).max(max));
}
