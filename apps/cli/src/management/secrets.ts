import { createInterface } from "node:readline/promises";
import { dataOf } from "@toolyard/client";
import type { Command } from "commander";
import { allowStatus, connect } from "../client/connect.ts";
import { readText } from "../client/local-files.ts";
import { type Report, table, timeOf } from "../client/terminal.ts";
import type { CommonOptions } from "../commands/client-command.ts";

export async function listSecrets(options: CommonOptions): Promise<Report> {
  const secrets = await dataOf((await connect(options)).GET("/v1/agents/secrets"));
  const text = table(secrets, "No secrets. `toolyard secrets set NAME` stores one.", {
    NAME: (secret) => secret.name,
    KIND: (secret) => secret.kind,
    REVISION: (secret) => secret.revision,
    OWNER: (secret) => secret.created_by,
    UPDATED: (secret) => timeOf(secret.updated_at),
    DESCRIPTION: (secret) => secret.description,
  });
  return { json: secrets, text };
}

export async function setSecret(
  name: string,
  options: CommonOptions & { variable?: boolean; description?: string },
  { args }: Command,
): Promise<Report> {
  if (args.length > 1 || name.includes("="))
    throw new Error("Give only the name, and type or pipe the value: other users can see a command line.");
  const api = await connect(options);
  const params = { path: { name } };
  const kind = options.variable ? "variable" : "secret";
  const existing = await dataOf(api.GET("/v1/agents/secrets/{name}", { params })).catch(allowStatus(404));
  // Otherwise a value meant as a secret could land where it can be read.
  if (existing && existing.kind !== kind)
    throw new Error(
      `${name} is a ${existing.kind}. ${options.variable ? "Leave out" : "Add"} --variable to change it.`,
    );

  const value = process.stdin.isTTY
    ? await askHidden(`Value of ${name}: `)
    : (await readText("-")).replace(/\r?\n$/, "");
  const body = { value, description: options.description };
  const secret = await dataOf(
    existing
      ? api.PATCH("/v1/agents/secrets/{name}", { params, body })
      : api.POST("/v1/agents/secrets", { body: { ...body, name, kind } }),
  );
  return { json: secret, text: `Stored ${name}, revision ${secret.revision}` };
}

export async function deleteSecret(name: string, options: CommonOptions): Promise<Report> {
  const api = await connect(options);
  const secret = await dataOf(api.DELETE("/v1/agents/secrets/{name}", { params: { path: { name } } }));
  return { json: secret, text: `Deleted ${name}` };
}

async function askHidden(question: string): Promise<string> {
  // It turns the terminal's echo off, and has no output to echo to itself.
  using lines = createInterface({ input: process.stdin, terminal: true });
  process.stderr.write(question);
  try {
    return await lines.question("");
  } catch (cause) {
    throw new Error("Nothing was stored.", { cause });
  } finally {
    process.stderr.write("\n");
  }
}
