import { chatEndingSchema, chatEventSchema, chatOrderSchema, messageSchema } from "@toolyard/agents";
import { method } from "../contract.ts";
import { named } from "../wire/from-schema.ts";
import { caller } from "./fields.ts";

named("Role", messageSchema.shape.role);
named("ChatEnding", chatEndingSchema);
const order = named("ChatOrder", chatOrderSchema);
/** A reader gets no event where a newer release has sent one of a new kind. */
const event = named("ChatEvent", chatEventSchema).optional();

export const chat = {
  name: "toolyard.agent.v1.ChatService",
  methods: {
    /** Cancelling the request cancels the model's turn and the running job. */
    Chat: { ...method({ caller, order }, { event }), isStream: true },
  },
};
