import type { Stack } from "../../tests/support/stack.ts";
import type { Contender } from "../measure.ts";
import type { Pace } from "../pace.ts";
import type { Server } from "../server.ts";
import { checked, type Program } from "../workloads/workload.ts";

/** What every section measures with. */
export interface Bench {
  stack: Stack;
  /** Toolyard first, then its peers. */
  servers: Server[];
  pace: Pace;
}

export function serverNamed({ servers }: Bench, name: string): Server {
  return servers.find((server) => server.name === name) as Server;
}

export function contenderOf(server: Server, programs: Program[]): Contender & Server {
  return { ...server, call: checked(server.run, programs) };
}
