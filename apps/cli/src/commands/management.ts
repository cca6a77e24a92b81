import { type Command, Option } from "commander";
import { clientCommand, lazily, positiveInteger } from "./client-command.ts";

export function addSecretCommands(program: Command): void {
  const secrets = program.command("secrets").description("manage the vault");
  const code = () => import("../management/secrets.ts");

  clientCommand(secrets, "list", "list secrets and variables", ["toolyard secrets list"]).action(
    lazily(code, "listSecrets"),
  );
  clientCommand(secrets, "set <name>", "store or change a value, read from stdin or a hidden prompt", [
    "toolyard secrets set CRM_TOKEN",
    "toolyard secrets set SIGNING_KEY < key.pem",
  ])
    .option("--variable", "store a variable, whose value can be read back")
    .option("--description <text>", "what it is for")
    // The action refuses them, without repeating what may be a secret.
    .allowExcessArguments()
    .action(lazily(code, "setSecret"));
  clientCommand(secrets, "delete <name>", "delete one that no tool uses", ["toolyard secrets delete CRM_TOKEN"]).action(
    lazily(code, "deleteSecret"),
  );
}

export function addKeyCommands(program: Command): void {
  const keys = program.command("keys").description("manage API keys");
  const code = () => import("../management/keys.ts");

  clientCommand(keys, "list", "list keys, with their last use", ["toolyard keys list"]).action(
    lazily(code, "listKeys"),
  );
  clientCommand(keys, "create <name>", "make a key and print it, this once", [
    "toolyard keys create ci --scopes configure,execute --owner tools-team",
  ])
    .requiredOption("--scopes <list>", "any of execute, chat, configure and admin, separated by commas")
    .option("--workspace <name>", "by default, your own")
    .option("--owner <name>", "who the key acts as; keys of one owner share their tools and secrets")
    .option("--expires <time>", "such as 2030-01-31T12:00:00Z")
    .action(lazily(code, "createKey"));
  clientCommand(keys, "revoke <id>", "revoke a key, by its id in the list", ["toolyard keys revoke KEY_ID"]).action(
    lazily(code, "revokeKey"),
  );
}

export function addExecutionCommands(program: Command): void {
  const executions = program.command("executions").description("list, read and cancel jobs");
  const code = () => import("../management/executions.ts");
  const statuses = ["queued", "running", "succeeded", "failed", "timed_out", "cancelled", "lost"];

  clientCommand(executions, "list", "list jobs, newest first", ["toolyard executions list --status failed --limit 5"])
    .addOption(new Option("--status <status>", "only jobs in this state").choices(statuses))
    .option("--label <text>", "only jobs with this label")
    .option("--pool <name>", "only this pool's")
    .option("--tool <name>", "only jobs that used this tool")
    .option("--key-id <id>", "only this key's")
    .option("--limit <count>", "how many to show", positiveInteger, 20)
    .option("--after <id>", "go on after this job")
    .action(lazily(code, "listExecutions"));
  clientCommand(executions, "show <id>", "show a job and its output", ["toolyard executions show JOB_ID"]).action(
    lazily(code, "showExecution"),
  );
  clientCommand(executions, "cancel [id]", "cancel one job, or all that have a label", [
    "toolyard executions cancel JOB_ID",
    "toolyard executions cancel --label nightly",
  ])
    .option("--label <text>", "cancel every unfinished job with this label")
    .action(lazily(code, "cancelExecutions"));
}

export function addPoolCommands(program: Command): void {
  const pools = program.command("pools").description("see pools, and drain their executors");
  const code = () => import("../management/pools.ts");
  const target = ["<target>", "an executor's id, or a pool's name for all of its executors"] as const;

  clientCommand(pools, "list", "list pools and their executors", ["toolyard pools list"]).action(
    lazily(code, "listPools"),
  );
  clientCommand(pools, "drain", "let executors finish their jobs and take no more", ["toolyard pools drain heavy"])
    .argument(...target)
    .action(lazily(code, "drain"));
  clientCommand(pools, "resume", "undo a drain", ["toolyard pools resume heavy"])
    .argument(...target)
    .action(lazily(code, "resume"));
}
