import type { ConsumerInfo } from "@nats-io/jetstream";
import {
  type Bus,
  CONVERSATION_STARTS_STREAM,
  JOBS_STREAM,
  PROMPTS_STREAM,
  RESULTS_STREAM,
  type Results,
} from "@toolyard/jobs";
import type { Logger } from "@toolyard/logging";
import { queuedJobs } from "./queue-feed.ts";

/**
 * Makes anew each consumer whose position has survived a power cut better than its stream. It would pass over the
 * messages that it believes it has delivered, new ones among them. Other consumers keep their counts of attempts.
 */
export async function recoverConsumers(bus: Bus, results: Results, log: Logger): Promise<void> {
  const { streams, consumers } = bus.manager;
  for (const stream of [JOBS_STREAM, RESULTS_STREAM, PROMPTS_STREAM, CONVERSATION_STARTS_STREAM]) {
    const all = await Array.fromAsync(consumers.list(stream));
    const { last_seq } = (await streams.info(stream)).state;
    for (const consumer of all) {
      const isAhead = consumer.delivered.stream_seq > last_seq;
      if (!isAhead && !(stream === JOBS_STREAM && (await hasPassedOverJobs(bus, results, consumer)))) continue;
      log.warn({ stream, consumer: consumer.name }, "a consumer is ahead of its stream; it starts again");
      await consumers.delete(stream, consumer.name);
      await consumers.add(stream, consumer.config);
    }
  }
}

/** Every unfinished job up to a consumer's position must be one whose acknowledgement it waits for. */
async function hasPassedOverJobs(bus: Bus, results: Results, consumer: ConsumerInfo): Promise<boolean> {
  let unfinished = 0;
  for await (const { job, sequence } of queuedJobs(bus, consumer.config.filter_subject ?? ">", 1)) {
    if (sequence > consumer.delivered.stream_seq) break;
    if (!(await results.find(job.workspace, job.id))) unfinished++;
  }
  return unfinished > consumer.num_ack_pending;
}
