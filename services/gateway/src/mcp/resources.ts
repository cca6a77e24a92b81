/** The files that a key may see, as MCP's resources. */
import { isUtf8 } from "node:buffer";
import type { ListResourcesResult, ReadResourceResult, Resource } from "@modelcontextprotocol/server";
import { ToolyardError } from "@toolyard/errors";
import type { ProducedFile } from "@toolyard/jobs";
import type { Caller, FileRecord } from "@toolyard/rpc";
import { formatBytes, MiB } from "@toolyard/settings";
import { objectKeys } from "@toolyard/store";
import type { FastifyRequest } from "fastify";
import mime from "mime";
import type { Gateway } from "../gateway.ts";

const PREFIX = "toolyard://files/";
const PAGE = 200;
/** The protocol has no streams, so a file is held whole. */
const MAX_BYTES = 16 * MiB;
const [TAB, RETURN, SPACE] = [9, 13, 32];

export const TEMPLATE = { name: "file", uriTemplate: `${PREFIX}{id}`, description: "An uploaded or produced file" };

export function fileIdOf(idOrUri: string): string {
  return idOrUri.startsWith(PREFIX) ? idOrUri.slice(PREFIX.length) : idOrUri;
}

export function toResource({ id, name, bytes }: ProducedFile): Resource {
  return { uri: PREFIX + id, name, size: bytes, mimeType: mime.getType(name) ?? undefined };
}

export async function listFiles(
  { registry }: Gateway,
  { workspace, id: key_id }: Caller,
  after?: string,
): Promise<ListResourcesResult> {
  const { files, has_more } = await registry.files.ListFiles({ workspace, key_id, limit: PAGE, after });
  const resources = files.map((file) => toResource({ ...file, name: file.filename }));
  return { resources, nextCursor: has_more ? files.at(-1)?.id : undefined };
}

export async function readFile(
  { registry, store }: Gateway,
  { caller: { workspace, id: key_id }, exchange }: FastifyRequest,
  uri: string,
): Promise<ReadResourceResult> {
  const { files } = await registry.files.GetFiles({ workspace, key_id, ids: [fileIdOf(uri)] });
  const { id, filename, bytes } = files[0] as FileRecord;
  if (bytes > MAX_BYTES) {
    throw new ToolyardError(
      "too_large",
      `The file is larger than ${formatBytes(MAX_BYTES)}. Get it from /v1/files/${id}/content.`,
    );
  }
  await exchange.account?.reserve("results", bytes);
  const content = await store.get(objectKeys.file(workspace, id));
  const body = isText(content) ? { text: content.toString() } : { blob: content.toString("base64") };
  return { contents: [{ uri, mimeType: mime.getType(filename) ?? undefined, ...body }] };
}

/** JSON takes six bytes for a control character, so a large file that is full of them is sent as bytes. */
function isText(content: Buffer): boolean {
  if (!isUtf8(content) || content.includes(0)) return false;
  let controls = 0;
  for (let at = 0; at < content.length; at++) {
    const byte = content[at] as number;
    if (byte < TAB || (byte > RETURN && byte < SPACE)) controls++;
  }
  return controls <= MiB;
}
