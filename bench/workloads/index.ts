import { generalTool } from "./general-tool.ts";
import { humanEval } from "./human-eval.ts";
import { CHART, DECK, PANDAS } from "./libraries.ts";
import { ONE_LINE, STANDARD_LIBRARY } from "./standard-library.ts";
import { typedTool } from "./typed-tool.ts";
import type { Workload } from "./workload.ts";

export function allWorkloads(humanEvalFile: string | undefined): Workload[] {
  return [
    { name: "one line", programs: [ONE_LINE] },
    { name: "standard library", programs: STANDARD_LIBRARY },
    humanEval(humanEvalFile),
    { name: "pandas", programs: [PANDAS] },
    typedTool,
    { name: "chart", programs: [CHART] },
    { name: "deck", programs: [DECK] },
    generalTool,
  ];
}
