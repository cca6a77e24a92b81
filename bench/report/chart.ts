import { PEERS } from "../peers/catalogue.ts";
import type { Comparison } from "../sections/comparison.ts";
import { figure } from "./table.ts";

const COLUMNS = 3;
const [PANEL_WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, LEGEND_HEIGHT] = [280, 116, 120, 17, 30];
/** Mid-tones, which read on white and on near-black alike: an image cannot learn the theme of the page around it. */
const INK = "#757d88";
const KINDS = {
  ours: { colour: "#2f81f7", label: "Toolyard" },
  isolating: { colour: "#d9822b", label: "isolating" },
  plain: { colour: "#8b949e", label: "no isolation" },
  floor: { colour: "#3fa66b", label: "the floor" },
};

const text = (x: number, y: number, content: string, attributes = ""): string =>
  `<text x="${x}" y="${y}"${attributes}>${content}</text>`;
const bar = (x: number, baseline: number, width: number, colour: string): string =>
  `<rect x="${x}" y="${baseline - 10}" width="${width}" height="12" fill="${colour}"/>`;

function panel({ workload, rows }: Comparison): string {
  const slowest = Math.max(...rows.flatMap(({ failure, medianMs }) => (failure ? [] : medianMs)));
  const lines = rows.map(({ name, failure, medianMs }, index) => {
    const y = (index + 2) * ROW_HEIGHT;
    const width = failure ? 0 : Math.max(1, Math.round((BAR_WIDTH * medianMs) / slowest));
    return [
      text(LABEL_WIDTH - 6, y, name, ' text-anchor="end"'),
      bar(LABEL_WIDTH, y, width, KINDS[PEERS[name]?.kind ?? "ours"].colour),
      text(LABEL_WIDTH + width + 4, y, failure ? "failed" : figure(medianMs)),
    ].join("");
  });
  return [text(LABEL_WIDTH, ROW_HEIGHT, workload, ' font-weight="bold"'), ...lines].join("\n");
}

/** Median latencies as SVG: a panel for each workload, each to its own scale. */
export function latencyChart(comparisons: Comparison[]): string {
  const measured = comparisons.filter(({ rows }) => rows.length);
  const panelHeight = (Math.max(0, ...measured.map(({ rows }) => rows.length)) + 2) * ROW_HEIGHT;
  const panels = measured.map((comparison, index) => {
    const [x, y] = [(index % COLUMNS) * PANEL_WIDTH, LEGEND_HEIGHT + Math.floor(index / COLUMNS) * panelHeight];
    return `<g transform="translate(${x} ${y})">${panel(comparison)}</g>`;
  });
  const legend = Object.values(KINDS).map(({ colour, label }, index) => {
    const x = 420 + 100 * index;
    return bar(x, ROW_HEIGHT, 12, colour) + text(x + 16, ROW_HEIGHT, label);
  });
  const title = "Median latency over HTTP in ms; shorter is better";
  const [width, height] = [COLUMNS * PANEL_WIDTH, LEGEND_HEIGHT + Math.ceil(measured.length / COLUMNS) * panelHeight];
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" font-family="sans-serif" font-size="12" fill="${INK}">
<title>${title}</title>
${[text(8, ROW_HEIGHT, title, ' font-weight="bold"'), ...legend, ...panels].join("\n")}
</svg>
`;
}
