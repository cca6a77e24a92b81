import { type Command, Option } from "commander";
import { clientCommand, lazily, positiveInteger } from "./client-command.ts";

const TYPES = ["typed", "general"];
const FOLDERS = ["[folders...]", "each holds a tool.yaml (default: this folder)"] as const;

export function addToolCommands(program: Command): void {
  const tools = program.command("tools").description("keep tools in git, and publish them from there");
  const checkout = () => import("../tools/checkout.ts");
  const release = () => import("../tools/release.ts");
  const published = () => import("../tools/published.ts");

  clientCommand(tools, "init <name> [folder]", "start a tool in a folder, by default of its name", [
    "toolyard tools init greet",
    "toolyard tools init shout tools/shout --type general",
  ])
    .addOption(new Option("--type <type>", "the kind of tool").choices(TYPES).default("typed"))
    .action(lazily(checkout, "initTool"));

  clientCommand(tools, "push", "make the server's draft match a folder, and build it", ["toolyard tools push greet"])
    .argument(...FOLDERS)
    .action(lazily(release, "pushTools"));

  clientCommand(tools, "test", "push, then run the draft with its sample input", [
    "toolyard tools test greet",
    `toolyard tools test greet --input '{"name": "Grace"}'`,
  ])
    .argument(...FOLDERS)
    .option("--input <json>", "the arguments, in place of the manifest's sample_input")
    .action(lazily(release, "testTools"));

  clientCommand(tools, "publish", "push, test, then make the draft the live version", [
    "toolyard tools publish tools/*/",
  ])
    .argument(...FOLDERS)
    .action(lazily(release, "publishTools"));

  clientCommand(tools, "call <name>", "call a published typed tool", [
    `toolyard tools call greet --input '{"name": "Grace"}'`,
  ])
    .option("--input <json>", "the arguments", "{}")
    .action(lazily(published, "callTool"));

  clientCommand(tools, "rollback <name>", "make an earlier version live", [
    "toolyard tools rollback greet",
    "toolyard tools rollback greet 3",
  ])
    .argument("[version]", "by default, the one before the live one", positiveInteger)
    .action(lazily(published, "rollBackTool"));

  clientCommand(tools, "list", "list the workspace's tools", ["toolyard tools list --type typed --search tax"])
    .addOption(new Option("--type <type>", "only this kind").choices(TYPES))
    .option("--search <text>", "part of a name or a description")
    .action(lazily(published, "listTools"));

  clientCommand(tools, "versions <name>", "list a tool's versions", ["toolyard tools versions greet"]).action(
    lazily(published, "listVersions"),
  );

  clientCommand(tools, "pull <name> [folder]", "write a tool's draft to a folder, by default of its name", [
    "toolyard tools pull greet tools/greet",
  ])
    .option("--force", "replace the source and the manifest, except for its sample_input")
    .action(lazily(checkout, "pullTool"));
}
