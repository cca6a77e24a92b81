export const urlLabels = {
  tool: "Tool server",
  agent: "Console, agents, management",
  isolatedTool: "Tool server, one at a time",
  isolatedAgent: "Agent, one at a time",
  grpc: "Jobs over gRPC",
};

type PortName = keyof typeof urlLabels;

interface Started {
  urls: Partial<Record<PortName, string | undefined>>;
  home: string;
  /** The file or setting that holds the admin key. */
  keyPlace: string;
  /** The admin key, if this start made it. */
  newKey: string | undefined;
}

export function readyMessage({ urls, home, keyPlace, newKey }: Started): string {
  const rows = [
    ...Object.entries(urlLabels).map(([name, label]) => [label, urls[name as PortName]] as const),
    ["Data folder", home],
    ["Admin key", newKey],
    ["Admin key is kept in", keyPlace],
  ] as const;
  const lines = rows.filter(([, value]) => value).map(([label, value]) => `  ${`${label}:`.padEnd(29)}${value}`);
  return [...lines, "Toolyard is ready. Ctrl-C stops it."].join("\n");
}
