/**
 * An internal service's contract is written once, as zod schemas, in contracts/. Its callers' and handlers' types come
 * from those schemas, and `npm run protos` writes its .proto file from them.
 */
import { z } from "zod";
import { wireTypeOf } from "./wire/from-schema.ts";
import type { WireType } from "./wire/wire-types.ts";

export interface Method<Request extends z.ZodType = z.ZodType, Response extends z.ZodType = z.ZodType> {
  request: Request;
  response: Response;
  /** Whether it gives many responses. */
  isStream?: boolean;
}

export interface Contract {
  /** The service's name with its package, such as `toolyard.registry.v1.FileService`. */
  name: string;
  methods: Record<string, Method>;
}

/** A message is given as a schema, or as the fields of an object. */
type Message = z.ZodType | z.ZodRawShape;
type SchemaOf<Given> = Given extends z.ZodType ? Given : Given extends z.ZodRawShape ? z.ZodObject<Given> : never;

export function method<Request extends Message, Response extends Message>(
  request: Request,
  response: Response,
): Method<SchemaOf<Request>, SchemaOf<Response>> {
  const schemaOf = (given: Message): z.ZodType => (given instanceof z.ZodType ? given : z.object(given));
  return { request: schemaOf(request) as SchemaOf<Request>, response: schemaOf(response) as SchemaOf<Response> };
}

export function wireTypesOf(name: string, { request, response }: Method): { request: WireType; response: WireType } {
  return { request: wireTypeOf(request, `${name}Request`), response: wireTypeOf(response, `${name}Response`) };
}

/** A request as its sender writes it: a field that has a default may be left out. */
export type Sent<Schema extends z.ZodType> = {
  [Key in keyof z.input<Schema>]: z.output<Schema>[Key & keyof z.output<Schema>];
};

/** A service's methods, as its callers see them. */
export type ClientOf<Service extends Contract> = {
  [Name in keyof Service["methods"]]: (
    request: Sent<Service["methods"][Name]["request"]>,
    options?: { deadlineMs: number },
  ) => Promise<z.output<Service["methods"][Name]["response"]>>;
};

/** A service's methods, as it implements them. A thrown ToolyardError reaches the caller as it is. */
export type HandlersOf<Service extends Contract> = {
  [Name in keyof Service["methods"]]: (
    request: z.output<Service["methods"][Name]["request"]>,
  ) => Promise<z.output<Service["methods"][Name]["response"]>>;
};
