import type { SettingsOf } from "@toolyard/settings";
import { hostSettings } from "@toolyard/telemetry";
import { z } from "zod";

function portSetting(fallback: number, description: string): z.ZodType<number | "off"> {
  const error = 'must be a port number, 0 for a free port, or "off"';
  return z
    .union([z.literal("off"), z.coerce.number().int(error).min(0, error).max(65_535, error)], error)
    .default(fallback)
    .describe(`${description}; 0 takes a free port, and "off" turns it off`);
}

const portNumbers = {
  TOOLYARD_AGENT_PORT: portSetting(5004, "The port of agent chat and the management routes"),
  H2OGPT_AGENT_TOOL_SERVER_PORT: portSetting(5005, "The tool server's port"),
  TOOLYARD_ISOLATED_AGENT_PORT: portSetting(5006, "The agent port that takes one request at a time"),
  TOOLYARD_ISOLATED_TOOL_PORT: portSetting(5007, "The tool port that takes one request at a time"),
};

export const portSettings = {
  ...hostSettings,
  H2OGPT_AGENT_TOOL_SERVER: z.stringbool().default(true).describe("`false` turns both tool ports off"),
  ...portNumbers,
  TOOLYARD_GRPC_PORT: portSetting(5008, "The port of gRPC for internal services"),
  TOOLYARD_GRPC_TLS: z.stringbool().default(false).describe("The gRPC port uses TLS"),
};

export interface Port {
  name: "agent" | "tool" | "isolatedAgent" | "isolatedTool";
  setting: keyof typeof portNumbers;
  serves: "agent" | "tool";
  oneAtATime: boolean;
}

const ports: Port[] = [
  { name: "agent", setting: "TOOLYARD_AGENT_PORT", serves: "agent", oneAtATime: false },
  { name: "tool", setting: "H2OGPT_AGENT_TOOL_SERVER_PORT", serves: "tool", oneAtATime: false },
  { name: "isolatedAgent", setting: "TOOLYARD_ISOLATED_AGENT_PORT", serves: "agent", oneAtATime: true },
  { name: "isolatedTool", setting: "TOOLYARD_ISOLATED_TOOL_PORT", serves: "tool", oneAtATime: true },
];

export function openPorts(settings: SettingsOf<typeof portSettings>): (Port & { number: number })[] {
  return ports.flatMap((port) => {
    const number = settings[port.setting];
    const isOff = number === "off" || (port.serves === "tool" && !settings.H2OGPT_AGENT_TOOL_SERVER);
    return isOff ? [] : [{ ...port, number }];
  });
}
