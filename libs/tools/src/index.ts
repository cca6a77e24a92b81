export * from "./analysis.ts";
export * from "./calling.ts";
export * from "./definition.ts";
export * from "./fields.ts";
export * from "./pins.ts";
export * from "./references.ts";
export * from "./tool-cache.ts";
export * from "./views.ts";
