/** Runs a command with Toolyard's own Node, Python and uv first on PATH: `node scripts/with-runtime.js vitest run`. */
import { launch } from "./set-up/launch.js";

const [program = "node", ...args] = process.argv.slice(2);
await launch(program, () => args);
