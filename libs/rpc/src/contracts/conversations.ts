import {
  conversationDetailSchema,
  conversationSchema,
  entrySchema,
  newConversationSchema,
  stepSchema,
} from "@toolyard/agents";
import { z } from "zod";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { caller, emptyByDefault, page } from "./fields.ts";

named("ConversationStatus", conversationSchema.shape.status);
const conversation = named("Conversation", conversationSchema);
const step = named("Step", stepSchema);

/** If an agent's id or name is given, the conversation must be with that agent. */
const byId = { caller, agent: emptyByDefault, id: z.string() };

/**
 * Conversations with agents, which the HTTP API names calls, and what happened in chats.
 * They are for their key's owner and for admins.
 */
export const conversations = {
  name: "toolyard.registry.v1.ConversationService",
  methods: {
    StartConversation: method({ caller, agent: z.string(), ...newConversationSchema.shape }, conversation),
    ListConversations: method({ caller, agent: z.string(), ...page }, { conversations: z.array(conversation) }),
    GetConversation: method(byId, conversationDetailSchema),
    EndConversation: method(byId, conversation),
    /** An entry whose id is there already is left as it is. A chat outside any conversation gives an empty id. */
    AddEntries: method(
      { caller, chat_id: z.string(), conversation_id: z.string(), entries: z.array(named("ChatEntry", entrySchema)) },
      {},
    ),
    ListSteps: method({ caller, chat_id: z.string() }, { steps: z.array(step) }),
  },
};
