import { useDebouncedValue } from "@mantine/hooks";
import { keepPreviousData } from "@tanstack/react-query";
import type { Answer } from "@toolyard/client";
import { useState } from "react";
import { api, byId, downloadLink, useQuery } from "../api.ts";
import { confirmFirst } from "../common/forms.tsx";

export type Tool = Answer<"getTool">;
export type ToolRow = Answer<"listTools">[number];

export const KINDS = { code: "Typed", general_code: "General" };
export const TYPING_PAUSE_MS = 200;

export function statusOf({ live_version }: ToolRow): string {
  return live_version ? `Version ${live_version} live` : "Draft";
}

export function sourceLink({ id }: ToolRow): ReturnType<typeof downloadLink> {
  return downloadLink(`/v1/agents/tools/${id}/download`);
}

export function askToDelete({ id, name }: ToolRow, onDeleted = (): void => {}): void {
  const act = (): Promise<void> => api.DELETE("/v1/agents/tools/{id}", byId(id)).then(onDeleted);
  confirmFirst({
    verb: "Delete",
    name,
    consequence: "Calls of it fail from now on. It can be restored for 30 days.",
    act,
  });
}

/** For a picker. A workspace can have more tools than a list should hold, so the server searches. */
export function usePublishedTools(tool_type?: ToolRow["tool_type"]): {
  tools: ToolRow[];
  onSearchChange: (text: string) => void;
} {
  const [typed, onSearchChange] = useState("");
  const [search] = useDebouncedValue(typed, TYPING_PAUSE_MS);
  const { data = [] } = useQuery(
    "get",
    "/v1/agents/tools",
    { params: { query: { search, tool_type, published: "true" } } },
    { placeholderData: keepPreviousData },
  );
  return { tools: data, onSearchChange };
}
