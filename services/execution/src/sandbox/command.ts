import { WORKING_FOLDER } from "@toolyard/jobs";
import { namesLoopback } from "@toolyard/network";
import type { NetworkAccess } from "../network/access.ts";

export interface Command {
  /** `python` runs in the warm interpreter; any other is started from the sandbox's PATH. */
  program: string;
  options?: string[] | undefined;
  script: string;
  /** Instead of running the script, the guest does this to it. */
  task?: string;
  /** The start of `sys.path`; by default, the working folder. */
  searchPath?: string[];
  /** The end of `sys.path`. */
  lastPath?: string[];
  stdin: string;
  variables?: Record<string, string>;
  /** Python then runs in the container's kernel, and stopping a block spares the sandbox's other processes. */
  isInContainer?: boolean;
  /** Without it, connections are refused without a word. */
  network?: NetworkAccess;
  timeoutMs: number;
  signal?: AbortSignal | undefined;
  /** Gives standard error a pipe of its own, at the cost of the order between the two. */
  separatesStreams?: boolean | undefined;
  onOutput: (bytes: Buffer, isStderr?: boolean) => void;
  /** Gets the lines of JSON that `display()` has written. */
  onShown?: (bytes: Buffer) => void;
}

export function toOrder(command: Command): object {
  const { program, options, script, task, isInContainer, network } = command;
  return {
    type: "run",
    program,
    options,
    script,
    task,
    variables: command.variables ?? {},
    search_path: command.searchPath ?? [WORKING_FOLDER],
    last_path: command.lastPath ?? [],
    separates_streams: command.separatesStreams,
    is_in_container: isInContainer || undefined,
    keeps_state: (isInContainer && program === "python") || undefined,
    network: network?.rules.length ? (network.rules.some(namesLoopback) ? "loopback" : "outside") : undefined,
  };
}
