import { entrySchema } from "@toolyard/jobs";
import { resolvedToolSchema, toolQuerySchema } from "@toolyard/tools";
import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { asker, caller, emptyByDefault } from "./fields.ts";

named("EntryPoint", entrySchema);
const query = named("ToolQuery", toolQuerySchema);
const tool = named("ResolvedTool", resolvedToolSchema);

/** `variables` are the environment variables that hold the secret. */
const secret = named(
  "OpenSecret",
  z.object({ name: z.string(), value: z.string(), revision: z.int(), variables: z.array(z.string()) }),
);

const openedTool = z.object({
  tool,
  secrets: z.array(secret),
  /** The secrets that a draft declares, but that are missing or not granted. */
  withheld_secrets: z.array(z.string()),
});

/** Tools as they are run. Whether the key may use the tool is decided here, for every way in. */
export const toolRuns = {
  name: "toolyard.registry.v1.ToolRunService",
  methods: {
    ResolveTool: method(query, tool),
    /** Gives the live versions that the key may use, by name. `next` is the next page's `after`, and empty on the last. */
    ListLiveTools: method(
      {
        ...asker,
        /** Lists only the general tools that are enabled by default. */
        only_default: z.boolean().default(false),
        after: emptyByDefault,
        limit: z.int(),
      },
      { tools: z.array(tool), next: z.string() },
    ),
    /** Gives an executor a tool with its secrets. */
    OpenTool: method(query, openedTool),
    /** Gives the key that sent a job, if it is still good. */
    FindCaller: method(asker, caller),
  },
};
