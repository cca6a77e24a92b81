import { WORKING_FOLDER } from "../paths.ts";
import type { Order } from "../protocol/messages.ts";

/** A Python file. It runs as `python -u path` would, but in an interpreter that is already warm where it can. */
export interface Script {
  path: string;
  /** One of the guest's tasks, which is done to the file in place of running it. */
  task?: string | undefined;
  /** The start of `sys.path`; by default, the working folder. */
  searchPath?: string[] | undefined;
  /** The end of `sys.path`. */
  lastPath?: string[] | undefined;
}

/** A script, or a program from the sandbox's PATH with its arguments. */
export type Command = ({ script: Script } | { argv: [string, ...string[]] }) & {
  variables?: Record<string, string> | undefined;
  /** Where it starts; by default, in the working folder. */
  folder?: string | undefined;
};

export type SpawnOrder = Extract<Order, { type: "spawn" }>;

export function toOrderFields(command: Command): Pick<SpawnOrder, "command" | "script" | "variables" | "folder"> {
  const common = { variables: command.variables ?? {}, folder: command.folder ?? null };
  if ("argv" in command) return { ...common, command: command.argv, script: null };
  const { path, task = null, searchPath = [WORKING_FOLDER], lastPath = [] } = command.script;
  return { ...common, command: ["python"], script: { path, task, search_path: searchPath, last_path: lastPath } };
}
