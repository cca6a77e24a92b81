import type { MsgRequest } from "@nats-io/jetstream";
import { type Bus, RESULT_LIFETIME_MS, RESULTS_STREAM } from "@toolyard/jobs";

/** The rest of the stream is room for the results that come before the next trim. */
const KEPT_SHARE = 0.75;

/**
 * Removes results that are old, or that must make way, but none after `lastRecorded`.
 * NATS's own limits would drop a result whether or not the history has it.
 */
export async function trimResults({ manager: { streams } }: Bus, lastRecorded: number): Promise<void> {
  const { config, state } = await streams.info(RESULTS_STREAM);
  if (state.messages === 0) return;
  // Results differ in size, so this is an estimate, which the next trim corrects.
  const surplus = Math.ceil(state.messages * (1 - (config.max_bytes * KEPT_SHARE) / state.bytes));
  let firstKept = state.first_seq + Math.max(surplus, 0);

  const start_time = new Date(Date.now() - RESULT_LIFETIME_MS);
  if (new Date(state.first_ts) < start_time) {
    // The server takes this form here too, though the client's types allow it only for direct reads.
    const young = await streams.getMessage(RESULTS_STREAM, { start_time } as unknown as MsgRequest);
    firstKept = Math.max(firstKept, young?.seq ?? state.last_seq + 1);
  }

  const seq = Math.min(firstKept, lastRecorded + 1);
  if (seq > state.first_seq) await streams.purge(RESULTS_STREAM, { seq });
}
