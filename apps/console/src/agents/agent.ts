import { type Answer, dataOf } from "@toolyard/client";
import { parseExact } from "@toolyard/exact-json";
import { api, byId } from "../api.ts";

export type Agent = Answer<"getAgent">;
export type Attachment = Agent["tool_refs"][number];

/** For writing it back: the numbers in its overrides keep every digit. */
export async function readAgent(id: string): Promise<Agent> {
  return parseExact(await dataOf(api.GET("/v1/agents/{id}", { ...byId(id), parseAs: "text" }))) as Agent;
}
