import { busSettings, DEFAULT_POOL, MAX_TIMEOUT_SECONDS, tokenSchema } from "@toolyard/jobs";
import { rulesSetting } from "@toolyard/network";
import { registryClientSettings, serviceTokenSettings } from "@toolyard/rpc";
import { countSetting, GiB, MiB, type SettingsOf, secondsSetting, sharedLimits } from "@toolyard/settings";
import { sourceLimits } from "@toolyard/sources";
import { storeSettings } from "@toolyard/store";
import { toolLimits } from "@toolyard/tools";
import { z } from "zod";

export const folderSettings = {
  TOOLYARD_RUNTIME: z
    .string()
    .describe("The conda environment with Python, uv, bubblewrap and libseccomp; the launcher sets this"),
  TOOLYARD_CACHE: z.string().describe("Downloaded programs and Python environments; the launcher gives a default"),
};
export type FolderSettings = SettingsOf<typeof folderSettings>;

export const sandboxSettings = {
  ...folderSettings,
  TOOLYARD_JOB_MEMORY_BYTES: countSetting(2 * GiB, "A job's memory, its files included"),
  TOOLYARD_JOB_PROCESSES: countSetting(256, "A job's processes and threads"),
  TOOLYARD_JOB_FOLDER_BYTES: countSetting(GiB, "The size of a job's working folder, and separately of its /tmp"),
  TOOLYARD_TEMPLATE_MEMORY_BYTES: z.coerce
    .number()
    .int()
    .positive()
    .optional()
    .describe(
      "The memory of all templates and spares; the least used make way. By default 2 GiB, or less on a machine with under 7 GiB",
    ),
  TOOLYARD_ENVIRONMENT_CACHE_BYTES: countSetting(20 * GiB, "Disk for tools' packages; the least used make way"),
  TOOLYARD_SANDBOX_UID: countSetting(60900, "The user and group that sandboxes run as when the executor is root"),
  TOOLYARD_USE_CGROUPS: z
    .stringbool()
    .default(true)
    .describe("Cap memory with cgroups where the executor may make them; otherwise a watchdog does it"),
  SSL_CERT_FILE: z
    .string()
    .optional()
    .describe("The certificate authorities that sandboxes and builds trust; by default, Mozilla's"),
  TOOLYARD_PRELOAD: z
    .string()
    .default("pydantic, pandas, matplotlib.pyplot, pptx, numpy, pandas+matplotlib.pyplot")
    .describe("Templates to make at start, or `none`; `+` joins the imports of one. Others are made as they are used"),
};
export type SandboxSettings = SettingsOf<typeof sandboxSettings>;

export const executionSettings = {
  ...busSettings,
  ...storeSettings,
  TOOLYARD_EXECUTION_TOKEN: serviceTokenSettings.TOOLYARD_EXECUTION_TOKEN,
  ...registryClientSettings,
  ...sharedLimits,
  ...sandboxSettings,
  ...toolLimits,
  ...sourceLimits,
  TOOLYARD_PYTHON_INDEX_URL: z.url().optional().describe("The index that tools' pins come from; by default, PyPI"),
  TOOLYARD_PYTHON_INDEX_HOSTS: rulesSetting.describe(
    "Where else the Python index keeps files, as host:port, for building source-only pins",
  ),
  TOOLYARD_POOL_NETWORK: rulesSetting.describe("What code without a tool may reach, as host:port, separated by commas"),
  TOOLYARD_MAX_ENVIRONMENT_BYTES: countSetting(4 * GiB, "One tool's packages, unpacked"),
  TOOLYARD_POOL: tokenSchema.default(DEFAULT_POOL).describe("The pool whose jobs this executor takes"),
  TOOLYARD_POOL_WORKSPACES: z
    .string()
    .transform((list) => list.split(",").map((name) => name.trim()))
    .pipe(z.array(tokenSchema))
    .optional()
    .describe("The workspaces that may use the pool, separated by commas; by default, all. Others get 403"),
  TOOLYARD_JOB_SECONDS: secondsSetting(MAX_TIMEOUT_SECONDS, "The longest that a job may run, whatever it asks for"),
  TOOLYARD_MAX_ATTEMPTS: countSetting(5, "How often a job is started before it is given up as lost"),
  TOOLYARD_MAX_RUNNING_JOBS: countSetting(512, "The most jobs at once; fewer are taken when memory or CPU is short"),
  TOOLYARD_MAX_OUTPUT_BYTES: countSetting(4 * MiB, "A job's output; past this, its head and tail are kept"),
  TOOLYARD_MAX_RETURNED_FILES: countSetting(1000, "The most files that a job returns"),
  TOOLYARD_EXECUTOR_DRAIN_SECONDS: secondsSetting(20, "How long a stopping executor lets its jobs finish"),
};
export type ExecutionSettings = SettingsOf<typeof executionSettings>;
