import {
  blockResultSchema,
  caseResultSchema,
  completedEventSchema,
  executionStatusSchema,
  pendingJobSchema,
  problemSchema,
  producedFileSchema,
  richResultSchema,
  terminalStatusSchema,
  toolUseSchema,
  transcriptSchema,
} from "@toolyard/jobs";
import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { caller, emptyByDefault } from "./fields.ts";

named("BlockResult", blockResultSchema);
named("CaseResult", caseResultSchema);
named("Problem", problemSchema);
named("ProducedFile", producedFileSchema);
named("RichResult", richResultSchema);
named("TerminalStatus", terminalStatusSchema);
named("ToolUse", toolUseSchema);
named("Transcript", transcriptSchema);

const record = named(
  "JobRecord",
  z.discriminatedUnion("status", [
    named("PendingJob", pendingJobSchema.extend({ workspace: z.string() })),
    named("FinishedJob", completedEventSchema.extend({ workspace: z.string() })),
  ]),
);

/** Jobs that are queued, running or finished. */
export const history = {
  name: "toolyard.registry.v1.HistoryService",
  methods: {
    FindExecution: method(
      {
        caller,
        id: z.string(),
        /** The caller is about to send a job with this id. One that it may not see is then a conflict, and not null. */
        is_for_sending: z.boolean(),
      },
      { record: record.nullable() },
    ),
    /** Gives the newest first, without their transcripts. */
    ListExecutions: method(
      {
        caller,
        limit: z.int(),
        /** The id of the last job of the page before. */
        after: emptyByDefault,
        statuses: z.array(named("ExecutionStatus", executionStatusSchema)).default([]),
        label: z.string().optional(),
        pool: z.string().optional(),
        key_id: z.string().optional(),
        tool: z.string().optional(),
        /** Lists only dead letters, with their transcripts. The operator gets those of every workspace. */
        dead_letters: z.boolean().default(false),
      },
      { records: z.array(record), has_more: z.boolean() },
    ),
  },
};
