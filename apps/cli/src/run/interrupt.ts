import { note, printJsonError } from "../client/terminal.ts";
import { ECHO_MS, STOP_SIGNALS } from "../lifecycle.ts";

let action = (): void => quit("Stopped.");
let isListening = false;
let lastAt = Number.NEGATIVE_INFINITY;

/** Sets what Ctrl-C does during one step. The echoes of one that an earlier step has had do not count. */
export function onInterrupt(act: () => void): Disposable {
  if (!isListening) for (const signal of STOP_SIGNALS) process.on(signal, onSignal);
  isListening = true;
  const outer = action;
  action = act;
  return {
    [Symbol.dispose]() {
      action = outer;
    },
  };
}

/** Ends the command without waiting for what it has begun. */
export function quit(message: string): void {
  note(`toolyard: ${message}`);
  printJsonError(message);
  // `process.exit` would wait for a read of a named pipe. A shell shows this ending as 130.
  process.removeAllListeners("SIGINT").kill(process.pid, "SIGINT");
}

function onSignal(): void {
  if (performance.now() - lastAt < ECHO_MS) return;
  lastAt = performance.now();
  action();
}
