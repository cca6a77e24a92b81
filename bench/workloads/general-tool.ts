import { readFileSync } from "node:fs";
import { join } from "node:path";
import { toolServer } from "../server.ts";
import { uploadTool } from "../tools.ts";
import { checked, type Workload } from "./workload.ts";

const SOURCE = readFileSync(join(import.meta.dirname, "../../examples/tools/brand_deck.py"), "utf8");
const USE = `slides = [{"heading": f"Quarter {number}", "bullets": ["Revenue grew", "Costs fell"]} for number in (1, 2)]
print(open(brand_deck("Review", slides), "rb").read(2))`;
const expected = "b'PK'\n";

/** A block that imports an uploaded tool. The peers, which keep no tools, get its source with the block. */
export const generalTool: Workload = {
  name: "general tool",
  programs: [{ code: `${SOURCE}\n${USE}`, expected }],
  async prepareToolyard(stack) {
    await uploadTool(stack, new File([SOURCE], "brand_deck.py"));
    const code = `# tool: brand_deck\nfrom brand_deck import brand_deck\n${USE}`;
    return checked(toolServer(stack).run, [{ code, expected }]);
  },
};
