import { openForks } from "./fork.ts";
import type { Execute, PeerSetting } from "./protocol.ts";
import { pythonWorker } from "./python-worker.ts";
import { openSandboxRuntime } from "./sandbox-runtime.ts";

export interface Peer {
  /** A floor is a bound on what can be reached, and no choice for running agents' code. */
  kind: "plain" | "isolating" | "floor";
  /** One process serves every job, so a job has no memory of its own. */
  isShared?: true;
  /** What it needs, at exact versions. */
  pypi?: string[];
  npm?: string[];
  conda?: string;
  /** Runs once, in the wrapper's process. */
  open(setting: PeerSetting): Execute | Promise<Execute>;
}

const worker = (script: string) => (setting: PeerSetting) => pythonWorker(script, setting);

export const PLAIN_PROCESS = "new process";
export const KERNEL = "Jupyter kernel";

export const PEERS: Record<string, Peer> = {
  [PLAIN_PROCESS]: { kind: "plain", open: worker("new_process.py") },
  AutoGen: { kind: "plain", pypi: ["autogen-ext==0.7.5"], open: worker("autogen_local.py") },
  bubblewrap: { kind: "isolating", open: worker("in_bubblewrap.py") },
  "sandbox-runtime": {
    kind: "isolating",
    npm: ["@anthropic-ai/sandbox-runtime@0.0.84"],
    conda: "sandbox-runtime.yml",
    open: openSandboxRuntime,
  },
  sandlock: { kind: "isolating", pypi: ["sandlock==0.9.0"], open: worker("in_sandlock.py") },
  [KERNEL]: {
    kind: "floor",
    isShared: true,
    pypi: ["ipykernel==7.4.0", "jupyter-client==8.10.0"],
    open: worker("jupyter_kernel.py"),
  },
  "bare fork": { kind: "floor", open: openForks },
};
