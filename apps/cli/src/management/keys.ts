import { type Body, dataOf } from "@toolyard/client";
import { connect } from "../client/connect.ts";
import { note, type Report, table, timeOf } from "../client/terminal.ts";
import type { CommonOptions } from "../commands/client-command.ts";

export async function listKeys(options: CommonOptions): Promise<Report> {
  const { data: keys } = await dataOf((await connect(options)).GET("/v1/keys"));
  const text = table(keys, "No keys.", {
    ID: (key) => key.id,
    NAME: (key) => key.name,
    WORKSPACE: (key) => key.workspace,
    OWNER: (key) => key.owner,
    SCOPES: (key) => key.scopes.join(),
    "LAST USED": (key) => timeOf(key.last_used_at),
    EXPIRES: (key) => timeOf(key.expires_at),
  });
  return { json: keys, text };
}

export async function createKey(
  name: string,
  options: CommonOptions & { scopes: string; workspace?: string; owner?: string; expires?: string },
): Promise<Report> {
  const { workspace, owner, expires: expires_at } = options;
  const scopes = (options.scopes.match(/[^\s,]+/g) ?? []) as Body<"createKey">["scopes"];
  const api = await connect(options);
  const made = await dataOf(api.POST("/v1/keys", { body: { name, scopes, workspace, owner, expires_at } }));
  // Only the key goes to stdout, for `KEY=$(toolyard keys create ...)`.
  note(`Made ${made.id} in the workspace ${made.workspace}. The key is shown only this once.`);
  return { json: made, text: made.key };
}

export async function revokeKey(id: string, options: CommonOptions): Promise<Report> {
  const api = await connect(options);
  return { json: await dataOf(api.DELETE("/v1/keys/{id}", { params: { path: { id } } })), text: `Revoked ${id}` };
}
