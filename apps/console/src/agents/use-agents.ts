import { type UseQueryResult, useQuery } from "@tanstack/react-query";
import { type Answer, dataOf } from "@toolyard/client";
import { api } from "../api.ts";

const PAGE_SIZE = 200;

/** All of the workspace's agents, however many pages they take. */
export function useAgents(): UseQueryResult<Answer<"listAgents">> {
  return useQuery({ queryKey: ["get", "all agents"], queryFn: () => agentsFrom(0) });
}

async function agentsFrom(offset: number): Promise<Answer<"listAgents">> {
  const page = await dataOf(api.GET("/v1/agents", { params: { query: { offset, limit: PAGE_SIZE } } }));
  return page.length < PAGE_SIZE ? page : [...page, ...(await agentsFrom(offset + PAGE_SIZE))];
}
