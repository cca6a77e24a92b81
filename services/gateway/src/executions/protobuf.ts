/** Decodes a caller's message only once it is known to be within bounds: two bytes can stand for a whole object. */
import type { MethodDefinition, ServiceDefinition } from "@grpc/grpc-js";
import { ToolyardError } from "@toolyard/errors";

const [VARINT, FIXED_64, WITH_LENGTH, FIXED_32] = [0, 1, 2, 5];

/** The same service, with its requests left as bytes. */
export function undecoded(service: ServiceDefinition): ServiceDefinition {
  const requestDeserialize = (bytes: Buffer): Buffer => bytes;
  return Object.fromEntries(Object.entries(service).map(([name, method]) => [name, { ...method, requestDeserialize }]));
}

/** Each item of a list counts as a field. Only the outermost message is counted, since no inner one has a list. */
export function decodeWithin<Request>(
  message: Buffer,
  maxFields: number,
  method: MethodDefinition<Request, unknown>,
): Request {
  try {
    if (countFields(message, maxFields + 1) <= maxFields) return method.requestDeserialize(message);
  } catch (error) {
    throw new ToolyardError("invalid_request", `The message cannot be decoded: ${(error as Error).message}`);
  }
  throw new ToolyardError(
    "too_large",
    `The message holds more than ${maxFields.toLocaleString("en")} fields and items.`,
  );
}

function countFields(message: Buffer, stopAt: number): number {
  let at = 0;
  function readVarint(): number {
    let value = 0;
    for (let weight = 1; weight < 2 ** 70; weight *= 128) {
      const byte = message.readUInt8(at++);
      value += (byte % 128) * weight;
      if (byte < 128) return value;
    }
    throw new Error("a number is too long");
  }
  let fields = 0;
  for (; at < message.length && fields < stopAt; fields++) {
    const wireType = readVarint() % 8;
    if (wireType === VARINT) readVarint();
    else if (wireType === FIXED_64) at += 8;
    else if (wireType === FIXED_32) at += 4;
    else if (wireType === WITH_LENGTH) at = readVarint() + at;
    else throw new Error(`wire type ${wireType} is not part of proto3`);
  }
  return fields;
}
