/** What tests and the generated docs need. The command itself starts in main.ts. */
export { CONNECTIONS_FILE, DataFolder } from "./data-folder.ts";
export { LocalServer } from "./local-servers/local-server.ts";
export { planLocalServers } from "./local-servers/plan.ts";
export { freePort, isListening } from "./local-servers/ports.ts";
export { urlLabels } from "./ready-message.ts";
export { services } from "./services.ts";
export { logSettings, upSettings } from "./settings.ts";
