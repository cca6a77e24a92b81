import { type Command, Option } from "commander";
import { EXTENSIONS_BY_LANGUAGE, OWN_FAILURE_EXIT_CODE } from "../run/conventions.ts";
import { clientCommand, lazily, positiveNumber, repeatable } from "./client-command.ts";

export function addRunCommand(program: Command): void {
  clientCommand(program, "run", "run a file in a sandbox, save the files it makes, and exit as it does", [
    "toolyard run report.py --file sales.csv --output reports",
    "echo 'print(6 * 7)' | toolyard run -",
    "toolyard run make_deck.py --tool brand_deck@draft",
  ])
    .argument("<file>", "Python, shell, JavaScript or TypeScript; - reads the code from stdin")
    .addOption(
      new Option("-l, --language <name>", "by default, from the extension").choices(
        Object.keys(EXTENSIONS_BY_LANGUAGE),
      ),
    )
    .option("-f, --file <path>", "put a file in the working folder; may be repeated", repeatable)
    .option("--stdin <path>", "the code's standard input; - passes on this command's")
    .option("-o, --output <folder>", "where to save the files that the code makes", "toolyard-output")
    .option("--force", "replace files of the same name, instead of numbering the new ones")
    .option("--tool <name>", "a general tool that the code may import: NAME, NAME@2 or NAME@draft")
    .option("--container <id>", "run in a container, whose files and variables carry over")
    .option("--pool <name>", "the pool to run in")
    .option("--label <text>", "a label, for listing and cancelling")
    .option("--timeout <seconds>", "the time limit (default: 120)", positiveNumber)
    .action(lazily(() => import("../run/run.ts"), "run", OWN_FAILURE_EXIT_CODE));
}
