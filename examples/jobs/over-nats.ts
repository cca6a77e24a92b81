// toolyard nats-user <workspace> <key-id> > publisher.env && node --env-file=publisher.env examples/jobs/over-nats.ts
import { randomUUID } from "node:crypto";
import { connect } from "@nats-io/transport-node";
import type { CompletedEvent, JobInput } from "@toolyard/jobs";

const { NATS_URL, NATS_USER, NATS_PASSWORD, JOBS_SUBJECT = "" } = process.env;
const nats = await connect({ servers: NATS_URL, user: NATS_USER, pass: NATS_PASSWORD });
const job: JobInput = { id: randomUUID(), blocks: [{ language: "python", code: "print(6 * 7)" }] };

// Subscribe first: the event can come within milliseconds.
const ended = nats.subscribe(`toolyard.events.*.${job.id}.completed`, { max: 1, timeout: 60_000 });
const receipt = (await nats.request(JOBS_SUBJECT, JSON.stringify(job))).json<{ error?: { description: string } }>();
if (receipt.error) throw new Error(`The queue refused the job: ${receipt.error.description}`);
for await (const message of ended) {
  const { exit_code, transcript } = message.json<CompletedEvent>();
  console.log(exit_code, transcript?.output);
}
await nats.close();
