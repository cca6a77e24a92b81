import { isToken } from "./ids.ts";
import { parseJob } from "./job-message.ts";
import { countValues } from "./json-bounds.ts";

/** What can be read from any message in the queue, however malformed. */
export interface Envelope {
  id: string;
  label: string | undefined;
  may_repeat: boolean;
  container: string | undefined;
  isPrivate: boolean;
  /** Names the object that holds a job that is too large for a message. */
  stored: string | undefined;
  body: unknown;
  /** Why the message was not parsed, if it holds too much or is nested too deep. */
  excess: string | undefined;
}

/** All that is read of a message that is out of bounds. */
const LEADING_ID = /^\s*\{\s*(?:"v"\s*:\s*\d+\s*,\s*)?"id"\s*:\s*"(?<id>[\w-]+)"/;

function excessOf(text: string): string | undefined {
  try {
    countValues(text, "it");
    return undefined;
  } catch (error) {
    return (error as Error).message;
  }
}

export function envelopeOf(text: string, sequence: number): Envelope {
  const excess = excessOf(text);
  const body = excess ? LEADING_ID.exec(text)?.groups : parseJob(text);
  const { id, label, may_repeat, container, store, stored } = (body ?? {}) as Record<string, unknown>;
  return {
    // A message without a usable id still gets a result, under a name that an operator can trace.
    id: isToken(id) ? id : `malformed-${sequence}`,
    label: typeof label === "string" ? label.slice(0, 200) : undefined,
    may_repeat: may_repeat === true,
    container: isToken(container) ? container : undefined,
    isPrivate: store === false,
    stored: isToken(stored) ? stored : undefined,
    body,
    excess,
  };
}
