export * from "./agent.ts";
export * from "./attachment.ts";
export * from "./chat.ts";
export * from "./clip.ts";
export * from "./conversation.ts";
export * from "./variables.ts";
