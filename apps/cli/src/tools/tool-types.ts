/** The kinds of tool, by the command's names and by the API's. Apart from the manifest, whose schema is slow to load. */
export const API_TYPES = { typed: "code", general: "general_code" } as const;
export type ToolType = keyof typeof API_TYPES;

export function typeOf({ tool_type }: { tool_type: string }): ToolType {
  return tool_type === API_TYPES.typed ? "typed" : "general";
}
