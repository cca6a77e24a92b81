import { Argument, Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { addDoctorCommand } from "./commands/doctor.ts";
import { addExecutionCommands, addKeyCommands, addPoolCommands, addSecretCommands } from "./commands/management.ts";
import { addRunCommand } from "./commands/run.ts";
import { addToolCommands } from "./commands/tools.ts";
import { runToEnd, runUntilStopped } from "./lifecycle.ts";
import { type ServiceName, services } from "./services.ts";

// Each command imports its code when it runs, which keeps `--help` quick.
const program = new Command("toolyard")
  .description("Runs AI agents' code and custom Python tools in sandboxes")
  .version(manifest.version)
  .showHelpAfterError("Add --help for the options and examples.");

program.commandsGroup("Using a server:");
addRunCommand(program);
addToolCommands(program);
addSecretCommands(program);
addKeyCommands(program);
addExecutionCommands(program);
addPoolCommands(program);

program.commandsGroup("Running a server:");
addDoctorCommand(program);

program
  .command("up")
  .description("run every service, with NATS, MongoDB and MinIO unless their URLs are set")
  .action(() => runUntilStopped(async (resources) => (await import("./up.ts")).up(process.env, resources)));

program
  .command("serve")
  .description("run one service, set up by environment variables")
  .addArgument(new Argument("<service>").choices(Object.keys(services)))
  .action((name: ServiceName) =>
    runUntilStopped(async (resources) => (await import("./serve.ts")).serve(name, process.env, resources)),
  );

program
  .command("backup")
  .description("save the data folder of a stopped Toolyard, without its master key, as a .tar.gz")
  .argument("<file>")
  .action((file: string) =>
    runToEnd(async (signal) => (await import("./backup.ts")).backup(file, process.env, signal)),
  );

program
  .command("restore")
  .description("unpack a backup into a new or empty data folder")
  .argument("<file>")
  .action((file: string) =>
    runToEnd(async (signal) => (await import("./backup.ts")).restore(file, process.env, signal)),
  );

program
  .command("nats-config")
  .description("print the accounts that a NATS server of your own needs")
  .action(async () => console.log((await import("./nats-accounts.ts")).accountsConfig()));

program
  .command("nats-user")
  .description("let a service publish jobs on NATS as one key, and print its settings")
  .argument("<workspace>")
  .argument("<key-id>")
  .option("--print", "print the account for a NATS server of your own, and change nothing")
  .action(async (workspace: string, keyId: string, { print = false }) => {
    const { addPublisher } = await import("./nats-accounts.ts");
    await addPublisher(process.env, workspace, keyId, print).then(console.log, (error: Error) =>
      program.error(`toolyard: ${error.message}`),
    );
  });

await program.parseAsync();
