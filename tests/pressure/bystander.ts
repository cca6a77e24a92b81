/** Another client, which sends one-liners throughout. It has a thread, so that making large requests does not delay it. */
import { readFileSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { parentPort, workerData } from "node:worker_threads";

const { url, key, body, pid } = workerData;
/** How long the services' main thread has run. Unlike the clock, this does not depend on what else the machine does. */
const busyMs = () => Number.parseInt(readFileSync(`/proc/${pid}/task/${pid}/schedstat`, "utf8"), 10) / 1e6;
for (;;) {
  const [startedAt, busyAt] = [performance.now(), busyMs()];
  const fault = await fetch(`${url}/v1/chat/completions`, {
    method: "POST",
    headers: { authorization: `Bearer ${key}`, "content-type": "application/json" },
    body,
  })
    .then((response) => response.json())
    .then((answer) => (answer.choices?.[0].message.content === "2\n" ? undefined : JSON.stringify(answer)), String);
  parentPort.postMessage({ ms: performance.now() - startedAt, busyMs: busyMs() - busyAt, fault });
  await setTimeout(50);
}
