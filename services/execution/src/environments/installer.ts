import { existsSync } from "node:fs";
import { type Mount, RUNTIME, spawnConfined } from "@toolyard/sandbox";
import type { ExecutionSettings } from "../settings.ts";
import { hostOf } from "./sandboxes.ts";

/** Its message is the end of what the program printed. */
export class InstallerFailure extends Error {}

const FOLDER = "/build";
const CERTIFICATES = "/etc/certificates.pem";
const NETWORK_FILES = ["/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"];
const PROXY_VARIABLE = /^(?:https?|all|no)_proxy$/i;
const KEPT_LOG_LENGTH = 8000;

/**
 * Runs uv and tar in bubblewrap, where they can write to one folder only. Unlike a job they have the host's network,
 * to reach the index. No code of a package or a tool runs here.
 */
export class Installer {
  readonly #settings: ExecutionSettings;
  readonly #folder: string;
  readonly #signal: AbortSignal;
  readonly #onLog: (bytes: Buffer) => void;

  constructor(settings: ExecutionSettings, folder: string, signal: AbortSignal, onLog: (bytes: Buffer) => void) {
    this.#settings = settings;
    this.#folder = folder;
    this.#signal = signal;
    this.#onLog = onLog;
  }

  /** Gives the program's standard output, and throws at its end if the program failed. */
  async *run(program: string, args: string[]): AsyncGenerator<Buffer> {
    const settings = this.#settings;
    const certificates = settings.SSL_CERT_FILE;
    const mounts: Mount[] = [
      { source: this.#folder, target: FOLDER, writable: true },
      ...NETWORK_FILES.filter(existsSync).map((path) => ({ source: path, target: path })),
      ...(certificates ? [{ source: certificates, target: CERTIFICATES }] : []),
    ];
    // In the environment rather than on the command line, since the index's URL may hold a password.
    const env = {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PROXY_VARIABLE.test(name))),
      PATH: `/usr/bin:/bin:${RUNTIME}/bin`,
      HOME: FOLDER,
      UV_PYTHON: `${RUNTIME}/bin/python3`,
      UV_NO_CONFIG: "1",
      UV_NO_PROGRESS: "1",
      UV_DEFAULT_INDEX: settings.TOOLYARD_PYTHON_INDEX_URL,
      SSL_CERT_FILE: certificates && CERTIFICATES,
    };
    const argv = [program === "uv" ? `${RUNTIME}/bin/uv` : program, ...args];
    const child = spawnConfined(hostOf(settings), mounts, FOLDER, argv, {
      env,
      stdio: ["ignore", "pipe", "pipe"],
      signal: this.#signal,
      killSignal: "SIGKILL",
    });
    let log = "";
    child.stderr?.on("data", (bytes: Buffer) => {
      log = (log + bytes).slice(-KEPT_LOG_LENGTH);
      this.#onLog(bytes);
    });
    const exitCode = new Promise((resolve) => child.on("error", () => {}).on("close", resolve));
    try {
      yield* child.stdout ?? [];
      if ((await exitCode) !== 0) throw new InstallerFailure(log);
    } finally {
      child.kill("SIGKILL");
      await exitCode;
    }
  }
}
