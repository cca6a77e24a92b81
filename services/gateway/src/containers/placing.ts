/** Adds files to a container. It has copies of its own, so that deleting the original takes nothing from it. */
import type { ToolyardError } from "@toolyard/errors";
import {
  type ContainerEntry,
  type ContainerRecord,
  newContainerEntry,
  pathOfFile,
  requireDistinctPaths,
} from "@toolyard/jobs";
import { objectKeys } from "@toolyard/store";
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../gateway.ts";
import { needsOneFile, streamForm } from "../http/forms.ts";

export async function copyFilesIn(
  gateway: Gateway,
  workspace: string,
  container: ContainerRecord,
  ids: string[],
): Promise<ContainerEntry[]> {
  const { files } = await gateway.registry.files.GetFiles({ workspace, ids: [...new Set(ids)] });
  requireDistinctPaths(files);
  return place(gateway, workspace, container, async (add) => {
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
  return place(gateway, request.caller.workspace, container, async (add) => {
    await streamForm(request, limit, async (filename, content) => {
      const entry = newContainerEntry("", "user");
      entry.path = pathOfFile({ id: entry.id, filename });
      entry.bytes = await gateway.store.putStream(add(entry), content);
    });
  });
}

/** `add` gives the key under which an entry's bytes are to be stored. A refusal leaves nothing stored. */
async function place(
  { registry, store, jobs }: Gateway,
  workspace: string,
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
    await registry.containers.ChangeContainer({ workspace, id, max_bytes, json: JSON.stringify({ put, removed: [] }) });
    return put;
  } catch (error) {
    // A registry that did not answer may have listed them all the same.
    if ((error as ToolyardError).code !== "unavailable") await store.removeAll(put.map(keyOf)).catch(() => {});
    throw error;
  }
}
