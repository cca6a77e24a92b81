import { randomUUID } from "node:crypto";
import { ToolyardError } from "@toolyard/errors";
import { type Caller, ownsOrAdministers } from "@toolyard/rpc";
import { type NewTool, type ToolChanges, TYPED_STARTER } from "@toolyard/tools";
import { requireRevision } from "../database/revisions.ts";
import { type Built, buildHash, type Content, contentHash, type ToolDocument } from "./documents.ts";
import { checkGates } from "./gates.ts";
import { grantsAfterEdit } from "./grants.ts";
import { networkAfter, requireRightToEdit } from "./network.ts";
import { changeNoted, type Note, toolEntry } from "./noted.ts";
import { publication } from "./publishing.ts";
import type { Registry } from "./registry.ts";
import type { Change } from "./tool-store.ts";

const EMPTY: Content = {
  description: "",
  bundle: "",
  dependencies: [],
  declared_secrets: [],
  argument_defaults_json: "{}",
  import_probes: [],
  secret_aliases: {},
  system_prompt: "",
  config_json: '{"type":"code","import_probes":[]}',
};

/** A general tool's code, which has been stored and read already. */
export interface Prepared {
  content: Partial<Content>;
  built: Built;
}

/** The parts of a draft that a request sets. The code is stored first, so that no draft ever lacks its own. */
async function contentFrom(
  { objects }: Registry,
  workspace: string,
  fields: ToolChanges,
  prepared?: Prepared,
): Promise<Partial<Content>> {
  const { description, dependencies, declared_secrets, secret_aliases, argument_defaults, config, code_src } = fields;
  const code = code_src === undefined || prepared ? undefined : Buffer.from(code_src.trim() ? code_src : TYPED_STARTER);
  const content: { [Field in keyof Content]: Content[Field] | undefined } = {
    description,
    bundle: code && (await objects.putBundle(workspace, code)),
    dependencies,
    declared_secrets,
    secret_aliases,
    system_prompt: fields.system_prompt,
    argument_defaults_json: argument_defaults && JSON.stringify(argument_defaults),
    import_probes: config?.import_probes,
    config_json: config && JSON.stringify({ type: "code", ...config }),
  };
  return {
    ...Object.fromEntries(Object.entries(content).filter(([, value]) => value !== undefined)),
    ...prepared?.content,
  };
}

export async function createTool(
  registry: Registry,
  caller: Caller,
  fields: NewTool,
  prepared?: Prepared,
): Promise<ToolDocument> {
  const { workspace, owner } = caller;
  const draft = { ...EMPTY, ...(await contentFrom(registry, workspace, { code_src: "", ...fields }, prepared)) };
  requireDeclared(fields.secret_aliases, draft);
  const now = new Date();
  const _id = randomUUID();
  const details = { declared_secrets: draft.declared_secrets, network: fields.network };
  const tool = await registry.tools.insert({
    _id,
    workspace,
    name: fields.name,
    taken_name: fields.name,
    tool_type: fields.tool_type,
    owner,
    enable_by_default: fields.enable_by_default ?? false,
    allowed_callers: fields.allowed_callers ?? [],
    pool: fields.pool ?? undefined,
    network: networkAfter(caller, fields),
    writes: 0,
    revision: 1,
    draft,
    build: prepared && { ...prepared.built, hash: buildHash(draft) },
    grants: await grantsAfterEdit(registry.vault, caller, undefined, draft, fields.declared_secrets),
    published_count: 0,
    created_at: now,
    updated_at: now,
    outbox: [toolEntry(caller, { _id, name: fields.name, revision: 1 }, ["tool.created", details])],
  });
  await registry.outbox.flush("tools", tool);
  return tool;
}

/** A draft that `publishes` goes live in the same write, so that no edit or rollback can come between. */
export async function updateTool(
  registry: Registry,
  caller: Caller,
  id: string,
  fields: ToolChanges,
  prepared?: Prepared,
  publishes?: (before: ToolDocument) => boolean,
): Promise<ToolDocument> {
  const changed = await contentFrom(registry, caller.workspace, fields, prepared);
  let published: Partial<ToolDocument> | undefined;
  const change: Change = async (tool) => {
    requireRevision("draft", tool, fields.expected_revision);
    const {
      name = tool.name,
      enable_by_default = tool.enable_by_default,
      allowed_callers = tool.allowed_callers,
    } = fields;
    if (allowed_callers.join() !== tool.allowed_callers.join() && !ownsOrAdministers(caller, tool.owner)) {
      const message = `Only its owner (${tool.owner}) or an admin can change who may call a tool.`;
      throw new ToolyardError("forbidden", message, { param: "allowed_callers" });
    }
    const pool = fields.pool === undefined ? tool.pool : (fields.pool ?? undefined);
    const draft = { ...tool.draft, ...changed };
    requireDeclared(fields.secret_aliases, draft);
    const build = prepared ? { ...prepared.built, hash: buildHash(draft) } : tool.build;
    const edit = await edited(registry, caller, tool, draft, fields.declared_secrets);
    const written = {
      ...edit,
      build,
      name,
      taken_name: name,
      enable_by_default,
      allowed_callers,
      pool,
      network: networkAfter(caller, fields, tool.network),
    };
    const next = { ...tool, ...written };
    published = publishes?.(tool) ? publication(next, await checkGates(registry.vault, next), caller) : undefined;
    return { ...written, ...published };
  };
  const { expected_revision: _, ...edits } = fields;
  const sent = Object.entries(edits).flatMap(([name, value]) => (value === undefined ? [] : name));
  return changeNoted(registry, caller, id, change, ({ live_version: version }) => {
    const updated: Note = ["tool.updated", { fields: sent, network: fields.network }];
    return published ? [updated, ["tool.published", { version }]] : [updated];
  });
}

function requireDeclared(aliases: ToolChanges["secret_aliases"], { declared_secrets }: Content): void {
  const undeclared = Object.values(aliases ?? {}).find((name) => !declared_secrets.includes(name));
  if (!undeclared) return;
  const message = `secret_aliases is {VARIABLE: SECRET}, and ${undeclared} is not among declared_secrets.`;
  throw new ToolyardError("validation_failed", message, { param: "secret_aliases" });
}

/** The version was built and proven when it was published, and the draft is so again. */
export async function restoreDraft(
  registry: Registry,
  caller: Caller,
  id: string,
  number: number,
  expectedRevision: number | undefined,
  rebuilt?: Built,
): Promise<ToolDocument> {
  const change: Change = async (tool) => {
    requireRevision("draft", tool, expectedRevision);
    const { content, built, grants } = await registry.tools.version(tool, number);
    return {
      ...(await edited(registry, caller, tool, content)),
      grants,
      build: { ...(rebuilt ?? built), hash: buildHash(content) },
      proven_hash: contentHash(content),
    };
  };
  return changeNoted(registry, caller, id, change, () => [["tool.draft_restored", { version: number }]]);
}

async function edited(
  { vault }: Registry,
  caller: Caller,
  tool: ToolDocument,
  draft: Content,
  namedSecrets?: string[],
): Promise<Partial<ToolDocument>> {
  requireRightToEdit(caller, tool, draft);
  const grants = await grantsAfterEdit(
    vault,
    caller,
    { content: tool.draft, grants: tool.grants },
    draft,
    namedSecrets,
  );
  return { draft, grants, revision: tool.revision + 1, updated_at: new Date() };
}
