import { jsonObjectSchema } from "@toolyard/exact-json";
import {
  exactRunResultSchema,
  gateSchema,
  gatesSchema,
  newToolSchema,
  publishResultSchema,
  runStatusSchema,
  toolChangesSchema,
  toolDetailSchema,
  toolRowSchema,
  toolTypeSchema,
  uploadOptionsSchema,
  uploadResultSchema,
  versionSchema,
} from "@toolyard/tools";
import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { caller, emptyByDefault, expected_revision, page, uploadedFile } from "./fields.ts";

named("Gate", gateSchema);
named("Gates", gatesSchema);
named("RunStatus", runStatusSchema);
named("ToolType", toolTypeSchema);
const row = named("ToolRow", toolRowSchema);
const detail = named("ToolDetail", toolDetailSchema);
const version = named("ToolVersion", versionSchema);

/** `tool` takes an id or a name. */
const byId = { caller, tool: z.string() };
const byVersion = { ...byId, version: z.int() };
/** The pool for the jobs that a request runs, unless the tool is tied to one. */
const pool = emptyByDefault;

/** Tools' drafts and versions. */
export const tools = {
  name: "toolyard.registry.v1.ToolService",
  methods: {
    CreateTool: method({ caller, fields: named("NewTool", newToolSchema) }, detail),
    UpdateTool: method({ ...byId, changes: named("ToolChanges", toolChangesSchema) }, detail),
    GetTool: method(byId, detail),
    ListTools: method(
      {
        caller,
        ...page,
        /** Exact names. If there are none, every tool is listed. */
        names: z.array(z.string()).default([]),
        /** Part of a name or a description. */
        search: emptyByDefault,
        deleted: z.boolean().default(false),
        tool_type: toolTypeSchema.optional(),
        published: z.boolean().optional(),
        enable_by_default: z.boolean().optional(),
      },
      { tools: z.array(row) },
    ),
    DeleteTool: method(byId, row),
    RestoreTool: method(byId, detail),

    /** Waits for the build's job. A caller who gives `job_id` can follow its events. `failure` is empty on success. */
    BuildTool: method(
      { ...byId, job_id: emptyByDefault, pool },
      { tool: detail, failure: emptyByDefault, log: z.string() },
    ),
    /** Waits for the test's job. */
    TestTool: method({ ...byId, arguments: jsonObjectSchema, pool }, exactRunResultSchema),
    /** Waits for the jobs that read the upload. */
    UploadTools: method(
      { caller, ...uploadedFile, options: named("UploadOptions", uploadOptionsSchema), pool },
      uploadResultSchema,
    ),
    /** Gives the draft, unless a version is named. */
    DownloadTool: method({ ...byId, version: z.int().optional() }, { filename: z.string(), bundle_key: z.string() }),
    CheckPrompt: method({ caller, name: z.string(), system_prompt: z.string() }, { warnings: z.array(z.string()) }),

    PublishTool: method({ ...byId, expected_revision }, publishResultSchema),
    ListVersions: method(byId, { versions: z.array(version) }),
    GetVersion: method(byVersion, version),
    DeleteVersion: method(byVersion, row),
    MakeVersionLive: method(byVersion, detail),
    RestoreDraft: method({ ...byVersion, expected_revision }, detail),
  },
};
