/** Adds files to a container. It has copies of its own, so that deleting the original takes nothing from it. */
import { ToolyardError } from "@toolyard/errors";
import {
  type ContainerEntry,
  type ContainerRecord,
  MAX_CONTAINER_PATH_BYTES,
  newContainerEntry,
  pathOfFile,
  requireDistinctPaths,
} from "@toolyard/jobs";
import type { Caller } from "@toolyard/rpc";
import { objectKeys } from "@toolyard/store";
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../gateway.ts";
import { filenameSchema, needsOneFile, streamForm } from "../http/forms.ts";
import { parseInput } from "../http/validation.ts";

export async function copyFilesIn(
  gateway: Gateway,
  caller: Caller,
  container: ContainerRecord,
  ids: string[],
): Promise<ContainerEntry[]> {
  const { workspace, id: key_id } = caller;
  const { files } = await gateway.registry.files.GetFiles({ workspace, key_id, ids: [...new Set(ids)] });
  requireDistinctPaths(files);
  return place(gateway, caller, container, async (add) => {
    for (const file of files) {
      await gateway.store.copy(
        objectKeys.file(workspace, file.id),
        add(newContainerEntry(pathOfFile(file), "user", file.bytes)),
      );
    }
  });
}

export function uploadInto(
  gateway: Gateway,
  request: FastifyRequest,
  container: ContainerRecord,
): Promise<ContainerEntry[]> {
  const limit = { bytes: gateway.settings.TOOLYARD_MAX_FILE_BYTES, setting: "TOOLYARD_MAX_FILE_BYTES" };
  return place(gateway, request.caller, container, async (add) => {
    await streamForm(request, limit, async (_, content, sentPath) => {
      const entry = newContainerEntry("", "user");
      entry.path = pathOfFile({ id: entry.id, filename: sentPath });
      requireStorablePath(entry.path);
      entry.bytes = await gateway.store.putStream(add(entry), content);
    });
  });
}

function requireStorablePath(path: string): void {
  for (const name of path.split("/")) parseInput(filenameSchema, name, ["file"]);
  if (Buffer.byteLength(path) <= MAX_CONTAINER_PATH_BYTES) return;
  throw new ToolyardError("invalid_request", `file: has a path longer than ${MAX_CONTAINER_PATH_BYTES} bytes.`, {
    param: "file",
  });
}

/** `add` gives the key under which an entry's bytes are to be stored. A refusal leaves nothing stored. */
async function place(
  { registry, store, jobs }: Gateway,
  { workspace, id: key_id }: Caller,
  { id, pool }: ContainerRecord,
  storeEntries: (add: (entry: ContainerEntry) => string) => Promise<void>,
): Promise<ContainerEntry[]> {
  const put: ContainerEntry[] = [];
  const keyOf = (entry: ContainerEntry): string => objectKeys.containerFile(workspace, id, entry.id);
  try {
    await storeEntries((entry) => {
      put.push(entry);
      return keyOf(entry);
    });
    if (put.length === 0) throw needsOneFile();
    const max_bytes = jobs.presence.list(pool)[0]?.limits.folder_bytes;
    const added = await registry.containers.AddContainerFiles({ workspace, key_id, id, entries: put, max_bytes });
    return added.entries;
  } catch (error) {
    // A registry that did not answer may have listed them all the same.
    if ((error as ToolyardError).code !== "unavailable") await store.removeAll(put.map(keyOf)).catch(() => {});
    throw error;
  }
}
