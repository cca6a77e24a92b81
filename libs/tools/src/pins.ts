import { valid as isPep440Version } from "@renovatebot/pep440";
import { z } from "zod";

const MAX_PINS = 100;
const NAME = /^[a-z0-9](?:[a-z0-9._-]*[a-z0-9])?$/i;

const FAULTS: [pattern: RegExp, fault: string][] = [
  [/:\/\/|@/, "is a URL"],
  [/;/, "has an environment marker"],
  [/\[/, "has extras"],
  [/[<>~*,^]|!=/, "is a range"],
];

/** An entry as `name==version` with the name normalised, or what is wrong with it. */
export function readPin(entry: string): { pin: string } | { fault: string } {
  const fault = FAULTS.find(([pattern]) => pattern.test(entry))?.[1];
  if (fault) return { fault };
  const [name = "", version, ...more] = entry.split("==").map((part) => part.trim());
  if (!NAME.test(name) || more.length > 0) return { fault: "is not a pin" };
  if (version === undefined) return { fault: "has no version" };
  if (!isPep440Version(version)) return { fault: "has no valid version" };
  return { pin: `${name.toLowerCase().replace(/[-_.]+/g, "-")}==${version.toLowerCase()}` };
}

/** Exact pins, stored sorted, so that the same set always names the same environment. */
export const pinsSchema = z
  .array(z.string().max(200))
  .max(MAX_PINS)
  .transform((entries, context) => {
    const pinsByName = new Map<string, string>();
    for (const [index, entry] of entries.entries()) {
      const refuse = (fault: string): void =>
        context.addIssue({ code: "custom", path: [index], message: `${JSON.stringify(entry)} ${fault}` });
      const read = readPin(entry);
      const name = "pin" in read ? (read.pin.split("==")[0] ?? "") : "";
      if ("fault" in read) refuse(`${read.fault}. Give an exact version, such as "humanize==4.12.3".`);
      else if (pinsByName.has(name)) refuse(`pins ${name} a second time.`);
      else pinsByName.set(name, read.pin);
    }
    return [...pinsByName.values()].sort();
  });
