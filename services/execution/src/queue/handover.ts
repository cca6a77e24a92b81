/** Any executor of the pool may pull a container's job. It passes the message on to the holder, lease and all. */
import { headers, type Msg } from "@nats-io/transport-node";
import { type Bus, subjects } from "@toolyard/jobs";
import type { QueueMessage } from "./queued-job.ts";

const HEADER = "Toolyard-Handover";
const TIMEOUT_MS = 2000;
const TAKEN = "taken";
const NANOSECONDS_PER_MS = 1e6;

/** Whether the holder has taken it. If its answer is lost, both have the job, and the second to get its turn finds the result. */
export function handOver({ connection }: Bus, holder: string, message: QueueMessage): Promise<boolean> {
  const { subject, seq, time, info, reply } = message;
  const all = headers();
  for (const [name, [value = ""]] of message.headers ?? [])
    if (name.toLowerCase().startsWith("trace")) all.set(name, value);
  all.set(HEADER, JSON.stringify({ subject, seq, time, info: { deliveryCount: info.deliveryCount }, reply }));
  return connection.request(subjects.handover(holder), message.data, { headers: all, timeout: TIMEOUT_MS }).then(
    (answer) => answer.string() === TAKEN,
    () => false,
  );
}

export function takeHandovers(
  { connection }: Bus,
  executor: string,
  take: (message: QueueMessage) => boolean,
): Disposable {
  function toMessage(given: Msg): QueueMessage {
    const { time, ...fields } = JSON.parse(given.headers?.get(HEADER) ?? "");
    const tell = (verdict: string): void => connection.publish(fields.reply, verdict);
    return {
      ...fields,
      time: new Date(time),
      data: given.data,
      headers: given.headers,
      string: () => given.string(),
      working: () => tell("+WPI"),
      ack: () => tell("+ACK"),
      nak: (delayMs) => tell(delayMs ? `-NAK ${JSON.stringify({ delay: delayMs * NANOSECONDS_PER_MS })}` : "-NAK"),
    };
  }
  const subscription = connection.subscribe(subjects.handover(executor), {
    callback: (error, message) => void (error || message.respond(take(toMessage(message)) ? TAKEN : "")),
  });
  return { [Symbol.dispose]: () => subscription.unsubscribe() };
}
