import { readFileSync } from "node:fs";
import { gunzipSync } from "node:zlib";
import type { Workload } from "./workload.ts";

interface Problem {
  task_id: string;
  prompt: string;
  canonical_solution: string;
  test: string;
  entry_point: string;
}

/** Each problem's own solution with its tests, from HumanEval.jsonl or HumanEval.jsonl.gz. */
export function humanEval(path: string | undefined): Workload {
  const name = "HumanEval";
  if (!path) return { name, programs: [], leftOut: "HUMANEVAL_FILE does not name a copy of HumanEval.jsonl.gz" };
  const content = readFileSync(path);
  const lines = String(path.endsWith(".gz") ? gunzipSync(content) : content).trim();
  const programs = lines.split("\n").map((line) => {
    const { task_id, prompt, canonical_solution, test, entry_point }: Problem = JSON.parse(line);
    return {
      code: `${prompt}${canonical_solution}\n${test}\ncheck(${entry_point})\nprint("${task_id} passed")`,
      expected: `${task_id} passed\n`,
    };
  });
  return { name, programs };
}
