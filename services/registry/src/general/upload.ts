import { ToolyardError } from "@toolyard/errors";
import type { Upload } from "@toolyard/jobs";
import { composePrompt } from "@toolyard/prompts";
import type { Caller } from "@toolyard/rpc";
import { isArchive, readUploadedSource, type Source } from "@toolyard/sources";
import { pinsSchema, type UploadOptions, type UploadResult } from "@toolyard/tools";
import { requireRevision } from "../database/revisions.ts";
import type { ToolDocument } from "../tools/documents.ts";
import { createTool, updateTool } from "../tools/drafts.ts";
import type { Registry } from "../tools/registry.ts";
import { toDetail } from "../tools/views.ts";
import { checkName, soleTarget, unzippedTargets } from "../upload-targets.ts";
import { type Reading, readUpload, requireUsable } from "./reading.ts";
import { requireNoFilesLost } from "./replacing.ts";
import { PROMPT_NEEDED, published } from "./saving.ts";

type Usable = ReturnType<typeof requireUsable>;

const MAX_TOOLS = 200;

/** Adds the tools of one file. Whatever can refuse the upload is checked before the first tool is written. */
export async function uploadTools(
  registry: Registry,
  caller: Caller,
  { filename, content, pool: askedPool }: { filename: string; content: Buffer; pool: string },
  options: UploadOptions,
): Promise<UploadResult> {
  const { workspace } = caller;
  if (!options.system_prompt?.trim() && !options.generate_prompt && !options.replace) throw promptNeeded();
  if (options.pool) registry.jobs.executorFor(workspace, options.pool);
  const source = await readUploadedSource(filename, content, registry.limits);
  const sole = options.unzip && isArchive(filename) ? undefined : soleTarget(filename, source, options.name);
  await requireSecrets(registry, caller, options);
  const names = sole ? [sole.name] : [options.name ?? [], unzippedTargets(source).targets.map((it) => it.name)].flat();
  const namesakes = options.replace ? await registry.tools.named(workspace, names) : [];
  const pins = options.dependencies ?? pinsOf(namesakes);
  const poolOf = (old: ToolDocument | null | undefined): string | undefined =>
    options.pool ?? old?.pool ?? (askedPool || undefined);
  const upload = { bundle: await registry.objects.putBundle(workspace, content), filename, pins };

  const { usable, skipped } = sole
    ? {
        usable: (await readUpload(registry, caller, upload, [sole], poolOf(namesakes[0]))).map(requireUsable),
        skipped: [],
      }
    : await readUnzipped(registry, caller, upload, source, options.name, poolOf(namesakes[0]));
  const existing = await Promise.all(
    usable.map(({ target }) => findReplaceable(registry, workspace, target.name, options)),
  );
  // What is taken over from a tool, such as its pins, would undo an edit that came while the upload was read.
  const revisionOf = ({ _id, revision }: ToolDocument): number =>
    options.expected_revision ?? namesakes.find((it) => it._id === _id)?.revision ?? revision;
  const replaced = existing.filter((tool) => tool !== null);
  if (options.replace && options.expected_revision !== undefined && replaced.length === 0) {
    const message = "There is no tool of this name to replace: someone has renamed or deleted it.";
    throw new ToolyardError("conflict", message, { param: "expected_revision" });
  }
  for (const old of replaced) {
    requireRevision("draft", old, revisionOf(old));
    await requireNoFilesLost(registry, old, filename);
  }
  const prompts = await Promise.all(
    usable.map((it, index) =>
      promptFor(registry, caller, upload, it, existing[index], { ...options, pool: poolOf(existing[index]) }),
    ),
  );

  const tools = [];
  for (const [index, { target, built }] of usable.entries()) {
    const { description, enable_by_default, declared_secrets, pool } = options;
    const fields = { description, enable_by_default, declared_secrets, pool, system_prompt: prompts[index] };
    const prepared = {
      content: { bundle: upload.bundle, filename, entry_path: target.path, dependencies: upload.pins },
      built,
    };
    const old = existing[index];
    let saved: ToolDocument;
    if (old) {
      const changes = { ...fields, expected_revision: revisionOf(old) };
      saved = await updateTool(registry, caller, old._id, changes, prepared, () => options.publish);
    } else {
      saved = await createTool(registry, caller, { ...fields, name: target.name, tool_type: "general_code" }, prepared);
      if (options.publish) saved = await published(registry, caller, saved);
    }
    tools.push(await toDetail(registry, caller, saved));
  }
  return { tools, skipped };
}

/** The given name goes to the first file that can be a tool. */
async function readUnzipped(
  registry: Registry,
  caller: Caller,
  upload: Upload,
  source: Source,
  givenName: string | undefined,
  pool: string | undefined,
): Promise<{ usable: Usable[]; skipped: UploadResult["skipped"] }> {
  const { targets, skipped } = unzippedTargets(source);
  if (targets.length > MAX_TOOLS)
    throw new ToolyardError("too_large", `The ZIP has more than the limit of ${MAX_TOOLS} tools.`);
  const isTaken = targets.some(({ name }) => name === givenName);
  const renamed = givenName && !isTaken ? targets.map(({ path }) => ({ name: checkName(givenName), path })) : [];
  const readings = await readUpload(registry, caller, upload, [...targets, ...renamed], pool);
  const isUsable = (reading: Reading): reading is Usable => !("fault" in reading);
  const named = readings.slice(targets.length).find(isUsable);
  const usable: Usable[] = [];
  for (const own of readings.slice(0, targets.length)) {
    const reading = named && named.target.path === own.target.path ? named : own;
    const name = own.target.path?.slice(source.wrapper.length) ?? "";
    if (!isUsable(reading)) skipped.push({ name, reason: reading.fault });
    else usable.push(reading);
  }
  if (usable.length > 0) return { usable, skipped };
  const reasons = skipped.slice(0, 5).map(({ name, reason }) => `${name}: ${reason}`);
  throw new ToolyardError("validation_failed", `No file at the top of the ZIP can be a tool. ${reasons.join(" ")}`, {
    param: "file",
  });
}

/** The pins of the tools that are replaced. The tools of one upload share theirs. */
function pinsOf(replaced: ToolDocument[]): string[] {
  const general = replaced.filter(({ tool_type }) => tool_type === "general_code");
  const { data } = pinsSchema.safeParse([...new Set(general.flatMap(({ draft }) => draft.dependencies))]);
  if (data) return data;
  const message = "The tools that this replaces have pins that do not go together. Send `dependencies`.";
  throw new ToolyardError("validation_failed", message, { param: "dependencies" });
}

async function requireSecrets({ vault }: Registry, { workspace }: Caller, options: UploadOptions): Promise<void> {
  const names = options.publish ? (options.declared_secrets ?? []) : [];
  const existing = await vault.named(workspace, "secret", names);
  const missing = names.filter((name) => !existing.has(name));
  if (missing.length === 0) return;
  throw new ToolyardError("validation_failed", `The vault has no secret named ${missing.join(", ")}.`, {
    param: "declared_secrets",
  });
}

async function findReplaceable(
  { tools }: Registry,
  workspace: string,
  name: string,
  { replace }: UploadOptions,
): Promise<ToolDocument | null> {
  const tool = await tools.find(workspace, name);
  if (!tool || (replace && tool.tool_type === "general_code")) return tool;
  const cure = tool.tool_type === "code" ? "It is a typed tool." : "Send `replace` to give it a new version.";
  throw new ToolyardError("conflict", `A tool named "${name}" exists already. ${cure}`, { param: "name" });
}

/** Undefined keeps the prompt of the tool that is replaced. A draft that fails never fails the upload. */
async function promptFor(
  { prompts }: Registry,
  caller: Caller,
  upload: Upload,
  { target, description: tool }: Usable,
  old: ToolDocument | null | undefined,
  { system_prompt, generate_prompt, keep_prompt, pool, description = old?.draft.description ?? "" }: UploadOptions,
): Promise<string | undefined> {
  if (old && keep_prompt) return undefined;
  if (system_prompt?.trim()) return system_prompt;
  if (old && !generate_prompt) return undefined;
  if (!generate_prompt) throw promptNeeded();
  const draft = await prompts.draftNow(caller, { upload, target, description, pool }).catch(() => undefined);
  const untried = { program: tool.examples[0] ?? "", fault: "it could not be tried" };
  return draft?.system_prompt ?? composePrompt(target.name, tool, description, untried);
}

function promptNeeded(): ToolyardError {
  return new ToolyardError("validation_failed", PROMPT_NEEDED, { param: "system_prompt" });
}
