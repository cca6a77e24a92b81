/** What the commands that call the API share. Nothing here may load more than `--help` needs. */
import { type Command, type CommanderError, InvalidArgumentError, Option } from "commander";
import { asJson, note, printable, printJsonError, type Report } from "../client/terminal.ts";

export interface CommonOptions {
  url?: string;
  json?: boolean;
}

const KEY_HELP = "The key is TOOLYARD_KEY. Without it, a server on this machine gets the data folder's admin key.";

export function clientCommand(parent: Command, usage: string, description: string, examples: string[]): Command {
  return parent
    .command(usage)
    .description(description)
    .addOption(new Option("--url <url>", "the server; by default, the one that `up` starts").env("TOOLYARD_URL"))
    .option("--json", "print the result as JSON")
    .exitOverride(reportMistakeAsJson)
    .addHelpText("after", `\nExamples:\n${examples.map((line) => `  ${line}\n`).join("")}\n${KEY_HELP}`);
}

function reportMistakeAsJson({ exitCode, message }: CommanderError): void {
  if (exitCode !== 0) printJsonError(message.replace(/^error: /, ""));
}

/** An action that imports its code when it runs, and prints that code's report or failure. */
export function lazily<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<Report>>>,
  name: Name,
  failureExitCode = 1,
): (this: Command, ...args: unknown[]) => Promise<void> {
  return async function (...args) {
    // A reader such as `head` may leave early.
    for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});
    const report = await (await load())[name](...(args as never[])).catch((error: Error): Report => {
      const message = error.message === "terminated" ? "The connection to the server broke." : error.message;
      note(`toolyard: ${message}`);
      return { json: { error: { message } }, exitCode: failureExitCode };
    });
    if (this.opts<CommonOptions>().json) console.log(asJson(report.json));
    else if (report.text) console.log(printable(report.text));
    process.exitCode = report.exitCode;
  };
}

export function positiveNumber(text: string): number {
  if (Number(text) > 0 && Number.isFinite(Number(text))) return Number(text);
  throw new InvalidArgumentError("It must be a number above 0.");
}

export function positiveInteger(text: string): number {
  if (/^[1-9]\d*$/.test(text)) return Number(text);
  throw new InvalidArgumentError("It must be a whole number above 0.");
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
