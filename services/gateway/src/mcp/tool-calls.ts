import type { CallToolResult } from "@modelcontextprotocol/server";
import { clip } from "@toolyard/agents";
import { httpStatusByCode, ToolyardError } from "@toolyard/errors";
import { type JsonObject, parseExact } from "@toolyard/exact-json";
import { type JobResult, type NewJob, newJob, outputWithExitCode, throwIfUnfinished } from "@toolyard/jobs";
import type { ResolvedTool } from "@toolyard/rpc";
import { toRunResult } from "@toolyard/tools";
import type { FastifyRequest } from "fastify";
import type { Gateway } from "../gateway.ts";
import { runForRequest } from "../http/jobs.ts";
import { parseInput } from "../http/validation.ts";
import { toResource } from "./resources.ts";
import { generalCallSchema, outputSchemaOf, RUN_CODE, runCodeSchema } from "./tool-list.ts";

const MAX_OUTPUT_LENGTH = 100_000;

/** The function's name and its arguments come as data, so a key without `execute` runs no code of its own. */
const CALL_FUNCTION = `import importlib, json, sys, types
call = json.load(sys.stdin)
result = getattr(importlib.import_module(call["module"]), call["function"])(**call["arguments"])
if isinstance(result, types.CoroutineType):
    result = importlib.import_module("asyncio").run(result)
try:
    result = result if isinstance(result, str) else json.dumps(result, ensure_ascii=False)
except (TypeError, ValueError):
    pass
print(result)
`;

/** An unknown tool is the protocol's error. What the model could mend is a result, so that the model reads it. */
export async function callTool(
  gateway: Gateway,
  request: FastifyRequest,
  name: string,
  given: JsonObject,
): Promise<CallToolResult> {
  const { caller } = request;
  const tool =
    name === RUN_CODE
      ? undefined
      : await gateway.tools.get({ workspace: caller.workspace, key_id: caller.id, tool: name });
  const run = (fields: NewJob): Promise<JobResult> =>
    runForRequest(gateway, request, { job: newJob({ request_id: request.id, ...fields }), isWrittenForCaller: !!tool });
  try {
    if (!tool) {
      const { files, container, timeout_seconds, ...block } = parseInput(runCodeSchema, given);
      return fromBlocks(
        await run({ kind: "blocks", blocks: [{ ...block, execute: true }], files, container, timeout_seconds }),
      );
    }
    if (tool.tool_type === "code")
      return fromCall(
        tool,
        await run({ kind: "call", call: { tool: tool.id, version: tool.version, arguments: given } }),
      );
    const { files, ...call } = parseInput(generalCallSchema, given);
    const stdin = JSON.stringify({ ...tool.entry, ...call });
    const block = { language: "python", code: CALL_FUNCTION, execute: true, tool: `${tool.id}@${tool.version}`, stdin };
    return fromBlocks(await run({ kind: "blocks", blocks: [block], files }));
  } catch (error) {
    if (!(error instanceof ToolyardError) || httpStatusByCode[error.code] >= 500) throw error;
    return { isError: true, content: [{ type: "text", text: error.message }] };
  }
}

function fromCall(tool: ResolvedTool, result: JobResult): CallToolResult {
  const { output_json, error } = toRunResult(result);
  if (output_json === null) return { isError: true, content: [{ type: "text", text: error ?? "" }] };
  const structuredContent = outputSchemaOf(tool) && (parseExact(output_json) as JsonObject);
  return { content: [{ type: "text", text: output_json }], structuredContent };
}

function fromBlocks(result: JobResult): CallToolResult {
  throwIfUnfinished(result);
  const links = result.files.map((file) => ({ type: "resource_link" as const, ...toResource(file) }));
  return {
    isError: result.exit_code !== 0,
    content: [{ type: "text", text: clip(outputWithExitCode(result), MAX_OUTPUT_LENGTH) }, ...links],
  };
}
