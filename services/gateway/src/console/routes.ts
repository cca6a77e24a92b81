import serveStatic from "@fastify/static";
import { ToolyardError } from "@toolyard/errors";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";

/** The component library and the editor write their own styles. Frames of produced HTML inherit all this. */
const POLICY = [
  "default-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "img-src 'self' blob: data:",
  ...["object-src", "base-uri", "form-action", "frame-ancestors"].map((kind) => `${kind} 'none'`),
].join("; ");
const HEADERS = {
  "content-security-policy": POLICY,
  "x-content-type-options": "nosniff",
  "referrer-policy": "no-referrer",
};

export function consoleRoutes(app: App, { settings: { TOOLYARD_CONSOLE_FOLDER: root } }: Gateway): void {
  const options = { config: { access: "public" }, schema: { hide: true } } as const;
  app.get("/", options, (_, reply) => reply.redirect("/console/"));
  app.get("/docs", options, (_, reply) => reply.redirect("/console/api"));

  app.register(async (pages) => {
    if (root) await pages.register(serveStatic, { root, serve: false });
    for (const url of ["/console", "/console/*"]) {
      pages.get(url, options, (request, reply) => {
        if (!root) throw new ToolyardError("not_found", "This gateway has no console (TOOLYARD_CONSOLE_FOLDER).");
        // An asset's name holds its hash. Every other path is a page of the app.
        const asset = /^\/console\/(assets\/[\w.-]+)$/.exec(request.url)?.[1];
        return reply.headers(HEADERS).sendFile(asset ?? "index.html", asset ? { immutable: true, maxAge: "1y" } : {});
      });
    }
  });
}
