/** What the sandbox finds out about an upload by reading it. */
import { ToolyardError } from "@toolyard/errors";
import { entrySchema, type Inspect, type JobClient, newJob, throwIfUnfinished } from "@toolyard/jobs";
import { z } from "zod";
import { type Application, admit, ownAdmission } from "./admission/admit.ts";

const names = z.array(z.string());

const descriptionSchema = z.object({
  entry: entrySchema,
  import_from: z.string(),
  import_name: z.string(),
  exports: names,
  signature: z.string(),
  docstring: z.string(),
  types: names,
  other_functions: names,
  variables: z.array(z.object({ name: z.string(), is_required: z.boolean() })),
  writes: names,
  imports: names,
  warnings: names,
  /** Programs that may call it rightly, the likeliest first. */
  examples: names,
  example_fault: z.string().nullable(),
});
export type Description = z.output<typeof descriptionSchema>;

const analysisSchema = z.object({
  /** One for each target. */
  tools: z.array(z.union([z.object({ fault: z.string() }), descriptionSchema])),
  /** The top-level modules that a block with this tool can import. */
  importable: names,
  environment: z.object({ id: z.string(), lock: names }).optional(),
});
export type Analysis = z.output<typeof analysisSchema>;

export async function analyse(
  jobs: JobClient,
  sender: Pick<Application, "caller" | "preferredPool">,
  inspect: Inspect,
  signal?: AbortSignal,
): Promise<Analysis> {
  const { origin, job } = await admit(ownAdmission(jobs.presence), {
    ...sender,
    job: newJob({ kind: "inspect", inspect }),
  });
  const result = await jobs.run(origin, job, { signal });
  throwIfUnfinished(result);
  const { output: log, returned } = result.transcript;
  if (!returned?.problem) return analysisSchema.parse(JSON.parse(returned?.value_json ?? ""));
  // A message crosses gRPC in a trailer, which is small.
  throw new ToolyardError("validation_failed", `${returned.problem.message}\n\n${log.slice(-600)}`.trim());
}
