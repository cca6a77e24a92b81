import { ECHO_MS, STOP_SIGNALS } from "../lifecycle.ts";

let action: (() => void) | undefined;
let lastAt = Number.NEGATIVE_INFINITY;

/** Sets what Ctrl-C does from now on. The echoes of one that an earlier step has had do not count. */
export function onInterrupt(act: () => void): void {
  if (!action) for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  action = act;
}

function onSignal(): void {
  if (performance.now() - lastAt < ECHO_MS) return;
  lastAt = performance.now();
  action?.();
}
