import { basename, extname } from "node:path";
import { type Api, asForm, dataOf, type Execution, type JobRequest } from "@toolyard/client";
import { connect } from "../client/connect.ts";
import { readBytes, readPython, readText, saveInside } from "../client/local-files.ts";
import { note, printable, type Report, withProgress } from "../client/terminal.ts";
import type { CommonOptions } from "../commands/client-command.ts";
import { CANCELLED_EXIT_CODE, EXTENSIONS_BY_LANGUAGE, OWN_FAILURE_EXIT_CODE } from "./conventions.ts";
import { followJob } from "./follow-job.ts";
import { onInterrupt, quit } from "./interrupt.ts";

interface RunOptions extends CommonOptions {
  language?: string;
  file?: string[];
  stdin?: string;
  output: string;
  force?: boolean;
  tool?: string;
  container?: string;
  pool?: string;
  label?: string;
  timeout?: number;
}

type Block = NonNullable<JobRequest["blocks"]>[number];

const DAY_SECONDS = 86_400;

export async function run(path: string, options: RunOptions): Promise<Report> {
  const { file: inputs = [], container, pool, label, timeout } = options;
  if (inputs.includes("-")) throw new Error("--file needs a file with a name. For standard input, use --stdin -.");
  if (path === "-" && options.stdin === "-") throw new Error("The code and its input cannot both come from stdin.");
  using _preparing = onInterrupt(() => quit("Stopped before the job was sent."));
  const stop = new AbortController();
  const api = await connect(options, stop.signal);
  const block = await readBlock(path, options);
  const files: string[] = [];
  for (const input of inputs) files.push(await upload(api, input));

  // With one block, the limit for all blocks must not come first.
  const limits = timeout && { timeout_seconds: timeout, total_timeout_seconds: DAY_SECONDS };
  let output = "";
  const execution = await followJob(api, { blocks: [block], files, container, pool, label, ...limits }, (text) => {
    if (options.json) output += text;
    // A pipe gets the text as it is. A carriage return only redraws a line, as progress bars do.
    else process.stdout.write(process.stdout.isTTY ? text.split("\r").map(printable).join("\r") : text);
  });
  if (execution.error) note(`toolyard: ${execution.error.message}`);

  using _saving = onInterrupt(() => stop.abort());
  // The script itself comes back among the files.
  const produced = execution.files.filter(({ name }) => name !== block.filename);
  const saved = [];
  for (const file of produced) saved.push({ ...file, path: await save(api, file, options, stop.signal) });
  if (stop.signal.aborted)
    note(`toolyard: Stopped saving. \`toolyard executions show ${execution.id}\` lists the job's files.`);
  const isAllSaved = saved.every((file) => file.path);
  return {
    json: { ...execution, output, files: saved },
    exitCode: stop.signal.aborted
      ? CANCELLED_EXIT_CODE
      : exitCodeOf(execution) || (isAllSaved ? 0 : OWN_FAILURE_EXIT_CODE),
  };
}

async function readBlock(path: string, { language, tool, stdin }: RunOptions): Promise<Block> {
  const extension = extname(path).toLowerCase();
  const known = Object.values(EXTENSIONS_BY_LANGUAGE).flat();
  if (!language && extension && !known.includes(extension))
    throw new Error(`Cannot tell the language of ${path}. Give --language, or use one of ${known.join(" ")}.`);
  const isPython = language ? language.toLowerCase().startsWith("py") : ["", ".py"].includes(extension);
  return {
    code: await (isPython ? readPython : readText)(path),
    // The server goes by the file name's extension, then by the language, then by the code's first line.
    filename: language || path === "-" ? undefined : basename(path),
    language: language ?? "",
    tool,
    stdin: stdin && (await readText(stdin)),
  };
}

async function upload(api: Api, path: string): Promise<string> {
  const file = new File([await readBytes(path)], basename(path));
  const form = asForm({ "expires_after[anchor]": "created_at", "expires_after[seconds]": `${DAY_SECONDS}`, file });
  return (await withProgress(`Uploading ${path}`, () => dataOf(api.POST("/v1/files", form)))).id;
}

/** Null if it failed, which must not cost the user the other files. */
async function save(
  api: Api,
  { id, name }: Execution["files"][number],
  options: RunOptions,
  stop: AbortSignal,
): Promise<string | null> {
  try {
    const body = await dataOf(api.GET("/v1/files/{id}/content", { params: { path: { id } }, parseAs: "stream" }));
    // Take the reader at once: Node silently empties a body that has none when it collects the response.
    const content = body?.values() ?? "";
    const path = await saveInside(options.output, name, content, { replace: options.force ?? false });
    note(`Saved ${path}${basename(path) === basename(name) ? "" : `, since ${name} exists (--force replaces it)`}`);
    return path;
  } catch (error) {
    if (!stop.aborted) note(`toolyard: ${name} (${id}) was not saved: ${(error as Error).message}`);
    return null;
  }
}

function exitCodeOf({ status, exit_code }: Execution): number {
  if (status === "succeeded") return 0;
  return status === "cancelled" ? CANCELLED_EXIT_CODE : exit_code || OWN_FAILURE_EXIT_CODE;
}
