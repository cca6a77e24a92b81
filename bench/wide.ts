/**
 * Times every way in, and how time and memory grow with a job: `npm run bench:wide -- [regex] [--quick] [--json file]`.
 * The expression picks among "interfaces", "command line", "restart" and the names of the growth cases.
 */
import { parseOptions, printHeading, writeFigures } from "./options.ts";
import { paceOf } from "./pace.ts";
import { measureCommandLine } from "./wide/command-line.ts";
import { measureGrowth } from "./wide/growth.ts";
import { GROWTH_CASES } from "./wide/growth-cases.ts";
import { measureInterfaces } from "./wide/interfaces.ts";
import { measureRestarts } from "./wide/restart.ts";

const options = parseOptions();
const { picks, quick } = options;
const pace = paceOf(options);
printHeading(options);

const interfaces = picks("interfaces") ? await measureInterfaces(pace) : undefined;
const commandLine = picks("command line") ? await measureCommandLine(pace) : undefined;
const restart = picks("restart and start-up") ? await measureRestarts() : undefined;
const cases = GROWTH_CASES.filter(({ name }) => picks(name));
const growth = await measureGrowth(quick ? cases.map((it) => ({ ...it, size: it.quickSize ?? it.size })) : cases, pace);
writeFigures(options, { interfaces, commandLine, restart, growth });
