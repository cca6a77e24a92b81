import {
  agentFieldsSchema,
  agentSchema,
  attachmentSchema,
  conversationEventNameSchema,
  variablesSchema,
} from "@toolyard/agents";
import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { caller, expected_revision, page } from "./fields.ts";

named("Attachment", attachmentSchema);
named("ConversationEvent", conversationEventNameSchema);
named("Variable", variablesSchema.valueType);
const agent = named("Agent", agentSchema);
const fields = named("AgentFields", agentFieldsSchema);
const changes = named("AgentChanges", agentFieldsSchema.partial());

/** `agent` takes an id or a name. */
const byId = { caller, agent: z.string() };

export const agents = {
  name: "toolyard.registry.v1.AgentService",
  methods: {
    CreateAgent: method({ caller, fields }, agent),
    ReplaceAgent: method({ ...byId, fields, expected_revision }, agent),
    UpdateAgent: method({ ...byId, changes, expected_revision }, agent),
    GetAgent: method({ workspace: z.string(), agent: z.string() }, agent),
    ListAgents: method({ caller, ...page }, { agents: z.array(agent) }),
    DeleteAgent: method(byId, {}),
  },
};
