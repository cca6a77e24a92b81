/** Which tools an upload holds, going by names alone. */
import { ToolyardError } from "@toolyard/errors";
import type { Target } from "@toolyard/jobs";
import { faultOfName, isArchive, type Source, stemOf, topLevelEntries } from "@toolyard/sources";
import { toolNameSchema, type UploadResult } from "@toolyard/tools";

function faultOfToolName(name: string): string | undefined {
  return faultOfName(name) ?? (toolNameSchema.safeParse(name).success ? undefined : `"${name}" is reserved`);
}

export function checkName(name: string, advice = ""): string {
  const fault = faultOfToolName(name);
  if (fault) throw new ToolyardError("validation_failed", `${fault}.${advice}`, { param: "name" });
  return name;
}

/** A .py, or a ZIP that is kept whole. */
export function soleTarget(filename: string, source: Source, given: string | undefined): Target {
  const name = given ? checkName(given) : checkName(stemOf(filename), " Give the tool a `name`.");
  return { name, path: isArchive(filename) ? undefined : source.files.keys().next().value };
}

/** A tool for each top-level Python file, named after it. */
export function unzippedTargets(source: Source): { targets: Target[]; skipped: UploadResult["skipped"] } {
  const targets: Target[] = [];
  const skipped: UploadResult["skipped"] = [];
  for (const path of topLevelEntries(source)) {
    const notPython = path.endsWith("/") ? "It is a folder" : !path.endsWith(".py") && "It is not a .py file";
    const reason = notPython ? `${notPython}, which the tools can still use` : faultOfToolName(stemOf(path));
    if (reason) skipped.push({ name: path.slice(source.wrapper.length), reason: `${reason}.` });
    else targets.push({ name: stemOf(path), path });
  }
  return { targets, skipped };
}
