import { posix } from "node:path";
import type { Entry, JobOrigin, ToolUse, Trial } from "@toolyard/jobs";
import { importRoots, type Source } from "@toolyard/sources";
import { generalToolQuery } from "@toolyard/tools";
import { Secrets } from "../output/masking.ts";
import type { Bytecode } from "./bytecode.ts";
import type { OpenTool, Tools } from "./tools.ts";

/** What a `# tool:` block's sandbox gets. */
export interface GeneralTool
  extends Pick<OpenTool, "environment_id" | "imports" | "variables" | "secrets" | "rules" | "withheldSecrets"> {
  /** By absolute path. */
  files: Map<string, Buffer>;
  /** The folders that go on Python's path. */
  roots: string[];
  use?: ToolUse;
}

const TOOL_FOLDER = "/tmp/.tool";

export const NO_SECRETS = { variables: {}, secrets: new Secrets([]), withheldSecrets: [], rules: [] };

export function placed(source: Source): Pick<GeneralTool, "files" | "roots"> {
  return {
    files: new Map(source.files.entries().map(([path, content]) => [`${TOOL_FOLDER}/${path}`, content])),
    roots: importRoots(source).map((root) => posix.resolve(TOOL_FOLDER, root)),
  };
}

export async function openGeneralTool(
  tools: Tools,
  bytecode: Bytecode,
  origin: JobOrigin,
  reference: string,
  trial: Trial | undefined,
): Promise<GeneralTool> {
  if (!trial) {
    const tool = await tools.open(origin, generalToolQuery(reference));
    const source = await tools.source(tool.bundle_key, tool.filename);
    const { files, roots } = importable(source, tool.name, tool.entry as Entry);
    return { ...tool, roots, files: new Map([...files, ...bytecode.for(source, files)]) };
  }
  const { upload, name, entry, variables } = trial;
  const code = importable(await tools.uploadedSource(origin, upload), name, entry);
  return { ...NO_SECRETS, ...code, variables, imports: [], environment_id: upload.environment_id ?? "" };
}

/** A tool imports under its own name as well as its file's. */
function importable(source: Source, name: string, entry: Entry): Pick<GeneralTool, "files" | "roots"> {
  const { files, roots } = placed(source);
  // A JSON string is a Python one too, so names stay data.
  const alias = `_own = vars(__import__("importlib").import_module(${JSON.stringify(entry.module)}))
globals().update({key: value for key, value in _own.items() if not key.startswith("__")})
globals()[${JSON.stringify(name)}] = _own[${JSON.stringify(entry.function)}]
`;
  if (entry.is_aliased) files.set(`${TOOL_FOLDER}/${posix.basename(name)}.py`, Buffer.from(alias));
  return { files, roots };
}
