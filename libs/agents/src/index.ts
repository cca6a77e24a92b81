export * from "./agent.ts";
export * from "./attachment.ts";
export * from "./call.ts";
export * from "./chat.ts";
export * from "./clip.ts";
export * from "./variables.ts";
