import { type Level, type Logger, pino } from "pino";

export type { Logger };

/**
 * Logs are JSON lines on stderr, which leaves stdout to messages for people.
 * Callers log ids (`request_id`, `job_id`), never code, output or secrets.
 */
export function createLogger(level: Level | "silent"): Logger {
  return pino(
    { level, base: null, formatters: { level: (label) => ({ level: label }) } },
    // Written a few times a second, rather than once for each request.
    pino.destination({ dest: 2, sync: false, minLength: 8192, periodicFlush: 100 }),
  );
}
