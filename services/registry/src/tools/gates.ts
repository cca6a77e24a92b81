import { isDeepStrictEqual } from "node:util";
import type { Gate, Gates } from "@toolyard/tools";
import type { Vault } from "../vault/vault.ts";
import { buildHash, contentHash, currentBuild, type ToolDocument, variablesIn } from "./documents.ts";
import { secretStanding } from "./grants.ts";

const gate = (fault: string | false | undefined): Gate => ({ passed: !fault, detail: fault || null });
const listed = (heading: string, names: string[]): string | false =>
  names.length > 0 && `${heading}: ${names.join(", ")}`;

/** What a draft must pass to be published. */
export async function checkGates(vault: Vault, tool: ToolDocument): Promise<Gates> {
  const { workspace, draft, grants } = tool;
  const isTyped = tool.tool_type === "code";
  const built = currentBuild(tool);
  const failure = !built && tool.failed_build?.hash === buildHash(draft) ? tool.failed_build : undefined;
  const stage = (...kinds: string[]): Gate =>
    gate(!built && (failure && kinds.includes(failure.kind) ? failure.message : "no build has got this far"));

  const { missing, suspended } = await secretStanding(vault, workspace, { content: draft, grants });
  const variables = await vault.named(workspace, "variable", variablesIn(draft));
  const missingVariables = variablesIn(draft).filter((name) => !variables.has(name));
  return {
    static: {
      parse: stage("parse"),
      models: stage("models"),
      schema: stage("schema"),
      secrets_exist: gate(listed("missing org secrets", missing) || listed("missing org variables", missingVariables)),
      secrets_granted: gate(listed("their owner or an admin must send declared_secrets again", suspended)),
      // The database refuses a taken name as it is written. SLNG's clients read this gate.
      name_unique: gate(tool.taken_name !== tool.name && "the tool is deleted"),
    },
    prompt_present: gate(!isTyped && !draft.system_prompt.trim() && "a general tool needs a system prompt"),
    config_valid: gate(listed("argument_defaults has names that Input lacks", unknownDefaults(tool))),
    code_environment: stage("environment", "limit", "exited"),
    content_current: gate(!built && "this draft has not had a successful build"),
    green_run: {
      ...gate(isTyped && tool.proven_hash !== contentHash(draft) && "this draft has not had a successful run"),
      proven_hash: tool.proven_hash ?? null,
    },
  };
}

export function failedGates({ static: staticGates, ...others }: Gates): string[] {
  const all = Object.entries({ ...staticGates, ...others });
  return all.filter(([, { passed }]) => !passed).map(([name, { detail }]) => `${name} (${detail})`);
}

/** Pydantic would drop such a default without a word. */
export function unknownDefaults(tool: ToolDocument): string[] {
  if (tool.draft.argument_defaults_json === "{}") return [];
  const schema = JSON.parse(currentBuild(tool)?.argument_schema_json ?? "{}");
  if (!schema.properties || schema.additionalProperties) return [];
  return Object.keys(JSON.parse(tool.draft.argument_defaults_json)).filter(
    (name) => !Object.hasOwn(schema.properties, name),
  );
}

/** Whether publishing would only repeat the newest version. */
export function isPublished({ newest, name, draft, grants }: ToolDocument): boolean {
  // Through JSON, since MongoDB drops what is undefined.
  const current = JSON.parse(JSON.stringify([name, draft, grants]));
  return isDeepStrictEqual(JSON.parse(JSON.stringify([newest?.name, newest?.content, newest?.grants])), current);
}
