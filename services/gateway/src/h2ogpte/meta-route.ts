import { z } from "zod";
import type { App } from "../http/app.ts";

/** The release whose client these routes follow. A client of another release prints a warning, and goes on. */
const H2OGPTE_VERSION = "1.7.5";

/** The client refuses an answer that lacks any of these, though they describe features that Toolyard does not have. */
const UNUSED = {
  is_guest: false,
  license_expired: false,
  license_expiry_date: "",
  global_configs: [],
  user_configs: [],
  picture: null,
  groups: null,
  ui_config: {
    logo: "",
    chat_logo: "",
    primary_color: "",
    chat_name: "",
    greeting: "",
    show_private_button: false,
    show_workers_status: false,
    show_live_logs: false,
    show_eval: false,
    show_extractors: false,
    public_mode: false,
  },
};

const metaSchema = z.looseObject({
  version: z.string(),
  build: z.string(),
  username: z.string(),
  workspaces: z.array(z.string()),
  permissions: z.array(z.string()).describe("The key's scopes"),
});

export function metaRoute(app: App): void {
  app.get(
    "/rpc/meta",
    {
      config: { access: ["configure"] },
      schema: {
        operationId: "getMeta",
        summary: "What the H2OGPTE class asks for when it connects",
        response: { 200: metaSchema },
      },
    },
    async ({ caller: { owner, workspace, scopes } }) => ({
      ...UNUSED,
      version: H2OGPTE_VERSION,
      build: "toolyard",
      username: owner,
      user_id: owner,
      subject: owner,
      email: owner,
      workspaces: [workspace],
      permissions: scopes,
    }),
  );
}
