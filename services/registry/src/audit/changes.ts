import { type Bus, subjects } from "@toolyard/jobs";
import type { Actor, Audit } from "./audit.ts";

/** Records a change in the audit trail, and tells the services that cache what changed. */
export class Changes {
  readonly #audit: Audit;
  readonly #bus: Bus;

  constructor(audit: Audit, bus: Bus) {
    this.#audit = audit;
    this.#bus = bus;
  }

  /** For tools, the secrets and variables that they use, and the agents that use them. */
  toTools(actor: Actor, action: string, targets: string[], details?: object): Promise<void> {
    return this.#note("tool", actor, action, targets, details);
  }

  toKeys(actor: Actor, action: string, targets: string[], details?: object): Promise<void> {
    return this.#note("key", actor, action, targets, details);
  }

  async #note(kind: "tool" | "key", actor: Actor, action: string, targets: string[], details?: object): Promise<void> {
    await Promise.all([
      this.#bus.announce(subjects.changed(kind), { workspace: actor.workspace }),
      this.#audit.record(actor, action, targets, details),
    ]);
  }
}
