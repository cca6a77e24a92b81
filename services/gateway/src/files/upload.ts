import { newUploadedFileId } from "@toolyard/jobs";
import type { FileRecord } from "@toolyard/rpc";
import { objectKeys } from "@toolyard/store";
import type { FastifyRequest } from "fastify";
import type { z } from "zod";
import type { Gateway } from "../gateway.ts";
import { needsOneFile, streamForm } from "../http/forms.ts";
import { parseInput } from "../http/validation.ts";
import { uploadFieldsSchema } from "./schemas.ts";

/** Streams a form's file into the store and indexes it. A form that is refused or breaks off leaves nothing stored. */
export async function receiveUpload(request: FastifyRequest, gateway: Gateway): Promise<FileRecord> {
  const { store, registry, log, settings } = gateway;
  const { workspace, id: key_id } = request.caller;
  const id = newUploadedFileId();
  const key = objectKeys.file(workspace, id);
  let stored: { filename: string; bytes: number } | undefined;
  let fields: z.output<typeof uploadFieldsSchema>;
  try {
    const limit = { bytes: settings.TOOLYARD_MAX_FILE_BYTES, setting: "TOOLYARD_MAX_FILE_BYTES" };
    const texts = await streamForm(request, limit, async (filename, content) => {
      stored = { filename, bytes: await store.putStream(key, content) };
    });
    if (!stored) throw needsOneFile();
    fields = parseInput(uploadFieldsSchema, texts);
  } catch (error) {
    if (stored) await store.remove(key).catch((err: unknown) => log.warn({ err, key }, "could not remove an upload"));
    throw error;
  }
  const { purpose, "expires_after[seconds]": expires_after_seconds } = fields;
  try {
    return await registry.files.AddFile({ key_id, workspace, id, ...stored, purpose, expires_after_seconds });
  } catch (error) {
    // A registry that did not answer may list the file all the same, so its sweep decides.
    await store
      .put(`${objectKeys.unconfirmedUploads}${workspace}/${id}`, Buffer.alloc(0))
      .catch((err: unknown) => log.warn({ err, key }, "could not mark an upload for the sweep"));
    throw error;
  }
}
