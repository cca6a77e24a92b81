/** Neighbouring releases read each other's messages, so a field or an enum's value keeps its number for good. */
import protobuf from "protobufjs";

/** The committed .proto files, which are the record of the numbers that have been given out. */
export class Numbering {
  readonly #committed = new Map<string, protobuf.ReflectionObject>();

  constructor(sources: string[]) {
    const root = new protobuf.Root();
    for (const source of sources) protobuf.parse(source, root, { keepCase: true });
    const collect = (declared: protobuf.ReflectionObject): void => {
      this.#committed.set(declared.name, declared);
      if (declared instanceof protobuf.Namespace) declared.nestedArray.forEach(collect);
    };
    collect(root);
  }

  /** Gives each member its old number or the next free one. The number of a member that has gone is reserved. */
  number(typeName: string, members: string[], first: number): { numbers: number[]; reserved: number[] } {
    const before = this.#committed.get(typeName) as protobuf.Type | protobuf.Enum | undefined;
    const given = new Map(
      before instanceof protobuf.Type
        ? before.fieldsArray.map(({ name, id }) => [name, id])
        : Object.entries(before?.values ?? {}),
    );
    const used = [...given.values(), ...(before?.reserved ?? []).map((range) => Number(range[0]))];
    let last = Math.max(first - 1, ...used);
    const numbers = members.map((member) => given.get(member) ?? ++last);
    return { numbers, reserved: used.filter((number) => !numbers.includes(number)).sort((a, b) => a - b) };
  }

  requireSameField(messageName: string, name: string, type: string, isRepeated: boolean): void {
    const before = (this.#committed.get(messageName) as protobuf.Type | undefined)?.fields?.[name];
    if (!before) return;
    const describe = (type: string, isList: boolean): string => `${isList ? "repeated " : ""}${shortName(type)}`;
    requireSame(`${messageName}.${name}`, describe(before.type, before.repeated), describe(type, isRepeated));
  }

  requireSameMethod(serviceName: string, name: string, request: string, response: string): void {
    const before = (this.#committed.get(serviceName) as protobuf.Service | undefined)?.methods[name];
    if (!before) return;
    requireSame(`The request of ${name}`, shortName(before.requestType), request);
    requireSame(`The response of ${name}`, shortName(before.responseType), response);
  }
}

export const shortName = (fullName: string): string => fullName.slice(fullName.lastIndexOf(".") + 1);

function requireSame(what: string, before: string, now: string): void {
  if (before === now) return;
  throw new Error(
    `${what} was ${before} and is now ${now}, which the release before could not read. Give it a new name. ` +
      "If only its type's name has changed, or no release has it yet, make the same change in protos/ by hand.",
  );
}
