import { ToolyardError } from "@toolyard/errors";
import type { ContainerSettings } from "@toolyard/jobs";
import { namesHost, parseRules, plainHost } from "@toolyard/network";
import { formatBytes, GiB } from "@toolyard/settings";
import { choosePool } from "@toolyard/tools";
import { z } from "zod";
import type { Gateway } from "../gateway.ts";
import type { App } from "../http/app.ts";
import { pageSchema, toPage } from "../http/pages.ts";
import { copyFilesIn } from "./placing.ts";
import {
  CONTAINERS,
  config,
  containerSchema,
  newContainerSchema,
  pageQuerySchema,
  containerParams as params,
  toContainer,
} from "./schemas.ts";

export function containerRoutes(app: App, gateway: Gateway): void {
  const { containers } = gateway.registry;

  app.post(
    CONTAINERS,
    {
      config,
      schema: {
        operationId: "createContainer",
        summary: "Make a container",
        body: newContainerSchema,
        response: { 200: containerSchema },
      },
    },
    async ({ caller, body }) => {
      const { workspace, id: key_id } = caller;
      const settings = settingsWithinPool(gateway, workspace, body);
      const container = await containers.CreateContainer({ workspace, key_id, settings });
      void gateway.containers.remember({ workspace, key_id, tool: container.id }, Promise.resolve(container));
      if (body.file_ids.length === 0) return toContainer(container);
      await copyFilesIn(gateway, caller, container, body.file_ids).catch(async (error: unknown) => {
        await containers.DeleteContainer({ workspace, key_id, id: container.id });
        throw error;
      });
      return toContainer(container);
    },
  );

  app.get(
    CONTAINERS,
    {
      config,
      schema: {
        operationId: "listContainers",
        summary: "List containers",
        querystring: pageQuerySchema.extend({ name: z.string().max(200).optional() }),
        response: { 200: pageSchema(containerSchema) },
      },
    },
    async ({ caller: { workspace, id: key_id }, query }) => {
      const { containers: found } = await containers.ListContainers({
        workspace,
        key_id,
        ...query,
        limit: query.limit + 1,
      });
      return toPage(found.slice(0, query.limit).map(toContainer), found.length > query.limit);
    },
  );

  app.get(
    `${CONTAINERS}/:id`,
    {
      config,
      schema: {
        operationId: "getContainer",
        summary: "Describe a container",
        params,
        response: { 200: containerSchema },
      },
    },
    async ({ caller: { workspace, id: key_id }, params: { id } }) =>
      toContainer(await containers.GetContainer({ workspace, key_id, id })),
  );

  const deleted = z.object({ id: z.string(), object: z.literal("container.deleted"), deleted: z.boolean() });
  app.delete(
    `${CONTAINERS}/:id`,
    {
      config,
      schema: {
        operationId: "deleteContainer",
        summary: "Delete a container and its files",
        params,
        response: { 200: deleted },
      },
    },
    async ({ caller: { workspace, id: key_id }, params: { id } }) => {
      await containers.DeleteContainer({ workspace, key_id, id });
      return { id, object: "container.deleted" as const, deleted: true };
    },
  );
}

/** Executors hold a container to their limits anyway. This tells a caller who asks for more. */
function settingsWithinPool(
  { jobs }: Gateway,
  workspace: string,
  request: z.output<typeof newContainerSchema>,
): ContainerSettings {
  const { name, expires_after, memory_limit, network_policy } = request;
  const pool = choosePool(jobs.presence, workspace, { required: request.pool });
  const { limits, environment } = jobs.executorFor(workspace, pool);
  const memory_bytes = memory_limit && Number.parseInt(memory_limit, 10) * GiB;
  if (memory_bytes && memory_bytes > limits.memory_bytes) {
    const message = `memory_limit is above this pool's limit of ${formatBytes(limits.memory_bytes)} (TOOLYARD_JOB_MEMORY_BYTES).`;
    throw new ToolyardError("invalid_request", message, { param: "memory_limit" });
  }
  const allowed_domains =
    network_policy && ("allowed_domains" in network_policy ? network_policy.allowed_domains.map(plainHost) : []);
  const rules = parseRules(environment.network);
  const unlisted = allowed_domains?.find((domain) => !rules.some((rule) => namesHost(rule, domain)));
  if (unlisted !== undefined) {
    throw new ToolyardError("forbidden", `The pool has no rule for "${unlisted}" (TOOLYARD_POOL_NETWORK).`, {
      param: "network_policy",
    });
  }
  return { name, pool, idle_minutes: expires_after.minutes, memory_bytes, allowed_domains };
}
