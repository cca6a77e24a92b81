import { Argument, Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { runUntilStopped } from "./lifecycle.ts";
import { type ServiceName, services } from "./services.ts";

// Each command imports its code when it runs, which keeps `--help` quick.
const program = new Command("toolyard")
  .description("Runs AI agents' code and custom Python tools in sandboxes")
  .version(manifest.version);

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

await program.parseAsync();
