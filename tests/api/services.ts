import { gatewaySettings, startGateway } from "@toolyard/gateway";
import { createLogger } from "@toolyard/logging";
import { parseSettings } from "@toolyard/settings";
import { FREE_PORTS, sharedStack } from "../support/index.ts";

export const silent = createLogger("silent");

/** One more gateway on the shared stack, with settings of its own. */
export function extraGateway(overrides = {}, log = silent) {
  return startGateway(parseSettings(gatewaySettings, { ...sharedStack().settings, ...FREE_PORTS, ...overrides }), log);
}

/** An upload's form, with the file before the other fields. */
export function uploadForm(content, name = "a.txt", fields = {}) {
  const form = new FormData();
  form.append("file", new File([content], name));
  for (const [field, value] of Object.entries(fields)) form.append(field, value);
  return form;
}
