import { api, sharedStack } from "./api.ts";

export async function download(fileId: string, { stack = sharedStack(), key = stack.adminKey } = {}) {
  const response = await fetch(`${stack.urls.tool}/v1/files/${fileId}/content`, {
    headers: { authorization: `Bearer ${key}` },
  });
  if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
  return Buffer.from(await response.arrayBuffer());
}

/** The contents of files, given and returned by name. */
export async function downloadAll(files: Record<string, string>, { encoding = "utf8", ...options } = {}) {
  const entries = Object.entries(files).map(async ([name, id]) => [
    name,
    (await download(id, options)).toString(encoding),
  ]);
  return Object.fromEntries(await Promise.all(entries));
}

/** Returns the file's id. */
export async function upload(
  name: string,
  content: string | Buffer,
  { stack = sharedStack(), key = stack.adminKey } = {},
) {
  const form = new FormData();
  form.set("purpose", "user_data");
  form.set("file", new Blob([content]), name);
  const { status, body } = await api(key, stack.urls.tool).post("/v1/files", form);
  if (status !== 200) throw new Error(`HTTP ${status}: ${JSON.stringify(body)}`);
  return body.id as string;
}
