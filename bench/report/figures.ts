import type { LatencyRow } from "../measure.ts";
import type { AgentStep } from "../sections/agent-step.ts";
import type { Comparison } from "../sections/comparison.ts";
import type { Containers } from "../sections/containers.ts";
import type { HalfLoad } from "../sections/half-load.ts";
import type { Idle } from "../sections/idle.ts";
import type { Warming } from "../sections/warming.ts";

/** A run's results. A section that was not picked is missing. */
export interface Figures {
  comparisons: Comparison[];
  halfLoad?: HalfLoad;
  burst?: LatencyRow[];
  containers?: Containers;
  warming?: Warming;
  idle?: Idle;
  agentStep?: AgentStep;
}
