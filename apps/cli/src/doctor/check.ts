export interface Finding {
  name: string;
  status: "ok" | "failed" | "skipped";
  /** For a failure, its cause and its cure. */
  detail: string;
}

/** `attempt` says what it found. `cure` is for failures that do not name their own. */
export function check(name: string, attempt: () => Promise<string>, cure = ""): Promise<Finding> {
  return attempt().then(
    (detail) => ({ name, status: "ok", detail }),
    (error: NodeJS.ErrnoException) => ({
      name,
      status: "failed",
      detail: `${error.message || error.code}\n${cure}`.trim(),
    }),
  );
}

export function skipped(name: string, detail: string): Finding {
  return { name, status: "skipped", detail };
}
