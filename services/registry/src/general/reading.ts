import { ToolyardError } from "@toolyard/errors";
import type { Target, Upload } from "@toolyard/jobs";
import { importableOf } from "@toolyard/prompts";
import type { Caller } from "@toolyard/rpc";
import { analyse, type Description } from "@toolyard/tools";
import type { Built } from "../tools/documents.ts";
import type { Registry } from "../tools/registry.ts";

export type Reading = { target: Target } & ({ fault: string } | { description: Description; built: Built });

/**
 * Installs an upload's pins and finds each target's function, in a job. The upload gains its environment.
 * None of its code runs, so another pool stands in for one that cannot take the job.
 */
export async function readUpload(
  registry: Registry,
  caller: Caller,
  upload: Upload,
  targets: Target[],
  preferredPool: string | undefined,
): Promise<Reading[]> {
  const { objects, jobs } = registry;
  const known = await objects.findEnvironment(upload.pins);
  const analysis = await analyse(
    jobs,
    { caller, preferredPool },
    { upload: { ...upload, environment_id: known?.id }, targets },
  );
  const environment = known ?? analysis.environment;
  if (environment && !known) await objects.addEnvironment(upload.pins, environment);
  upload.environment_id = environment?.id;
  return targets.map((target, index) => {
    const description = analysis.tools[index] ?? { fault: "No function was found" };
    if ("fault" in description) return { target, fault: `${description.fault}.` };
    const { entry, imports, warnings } = description;
    const general = { entry, imports, warnings, importable: importableOf(description, analysis.importable) };
    return { target, description, built: { environment, general } };
  });
}

export function requireUsable(reading: Reading | undefined): Exclude<Reading, { fault: string }> {
  if (reading && !("fault" in reading)) return reading;
  throw new ToolyardError("validation_failed", reading?.fault ?? "No function was found.", { param: "file" });
}
