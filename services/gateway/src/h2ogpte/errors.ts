import { httpStatusByCode } from "@toolyard/errors";
import type { App } from "../http/app.ts";
import { type ErrorDialect, useErrorDialect } from "../http/errors.ts";

/** h2oGPTe's clients read the status and the message at the top of the body. */
export const h2ogpteErrors: ErrorDialect = {
  body: (usual, { code, message }) => ({ ...usual, code: httpStatusByCode[code], message }),
};

/** These clients know many routes that Toolyard lacks, and may be given the wrong port. They can read that 404 too. */
export function h2ogpteUnknownRoutes(app: App): void {
  app.register(
    async (scope) => {
      useErrorDialect(scope, h2ogpteErrors);
      // This only draws unknown paths into the scope. The app's first hook refuses them.
      scope.setNotFoundHandler(() => {});
    },
    { prefix: "/api/v1" },
  );
}
