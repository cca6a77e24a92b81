import type { Body } from "@toolyard/client";
import { type Action, api, byId, queryClient, useAction } from "../api.ts";
import { type Fields, useEditedRevision, useFields } from "../common/forms.tsx";
import type { Tool } from "./tool.ts";

export type DraftValues = ReturnType<typeof valuesOf>;

export interface Draft {
  fields: Fields<DraftValues>;
  save: Action;
}

function valuesOf(tool: Tool) {
  const { name, description, system_prompt, dependencies, declared_secrets, enable_by_default, allowed_callers } = tool;
  const code_src = tool.code_src ?? "";
  return {
    name,
    description,
    code_src,
    system_prompt,
    dependencies,
    declared_secrets,
    enable_by_default,
    allowed_callers,
    network: tool.network.allow,
  };
}

/** Sends only what was edited, since naming the secrets again would give them to code that someone else has changed. */
export function useDraft(tool: Tool): Draft {
  const save = useAction(async (): Promise<void> => {
    const sent = fields.values;
    const { network, ...changes } = fields.changes;
    const body: Body<"updateTool"> = {
      ...changes,
      network: network && { allow: network },
      expected_revision: editedRevision.current,
    };
    const { data } = await api.PATCH("/v1/agents/tools/{id}", { ...byId(tool.id), body });
    editedRevision.current = data?.revision ?? 0;
    await queryClient.invalidateQueries({ queryKey: ["get"] });
    fields.forget(sent);
  });
  const fields: Fields<DraftValues> = useFields(valuesOf(tool), save.error);
  const editedRevision = useEditedRevision(tool.revision, fields.isChanged);
  return { fields, save };
}
