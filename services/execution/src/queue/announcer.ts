import {
  ANNOUNCE_INTERVAL_MS,
  type Bus,
  type ExecutorEvent,
  randomHex,
  SCHEMA_VERSION,
  subjects,
} from "@toolyard/jobs";
import { z } from "zod";
import type { ExecutionSettings } from "../settings.ts";
import type { Room } from "./room.ts";

/** Tells gateways that this executor takes jobs, until the result is disposed. */
export function announce(bus: Bus, settings: ExecutionSettings, room: Room): Disposable {
  const id = `executor-${randomHex().slice(0, 12)}`;
  const send = (accepting: boolean): void =>
    bus.publish(subjects.executor(id), {
      v: SCHEMA_VERSION,
      id,
      pool: settings.TOOLYARD_POOL,
      accepting,
      running_jobs: room.runningJobs,
      max_jobs: settings.TOOLYARD_MAX_RUNNING_JOBS,
    } satisfies ExecutorEvent);
  const resources = new DisposableStack();
  resources.defer(() => send(false));
  resources.use(setInterval(() => send(true), ANNOUNCE_INTERVAL_MS));
  resources.use(bus.subscribe(subjects.rollCall, z.unknown(), () => send(true)));
  send(true);
  return resources;
}
