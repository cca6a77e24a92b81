import type { Step } from "@toolyard/agents";
import { readBlocks } from "@toolyard/blocks";
import { ToolyardError } from "@toolyard/errors";
import { isJsonObject, type JsonObject, parseExact } from "@toolyard/exact-json";
import { Triggers } from "../events/triggers.ts";
import type { FunctionCall } from "../model/turn-reader.ts";
import { callTool } from "../steps/call-tool.ts";
import { type GivenTool, overridesOf, Toolbox } from "../tools/toolbox.ts";
import type { Chat, Conclusion } from "./chat.ts";
import { codeFeedback, recount, systemPrompt } from "./context.ts";
import { Prose } from "./prose.ts";
import { runBlocks } from "./run-blocks.ts";

const MARKED = /^(?:[ \t>]*|```.*)(?:#|\/\/) *execution *: *true/im;
const MISPLACED = 'Nothing ran. Put the code in a fenced block, with "# execution: true" as the first line inside it.';

/** Asks the model, does what it asks for, and tells it the result, until it asks for nothing. */
export async function takeTurns(chat: Chat): Promise<Conclusion> {
  const { dependencies, caller, order, conversation, dialogue } = chat;
  const toolbox = await Toolbox.open(dependencies, caller, conversation.agent?.tool_refs ?? [], order.tools);
  const past = conversation.entries.flatMap(({ message }) =>
    message ? { role: message.role, content: message.content } : [],
  );
  const triggers = new Triggers(dependencies, caller, conversation, chat.journal, [...past, ...order.messages]);
  chat.isOpening = true;
  const opening =
    past.length === 0 ? [...(await triggers.onConversationStart()), ...(await triggers.onFirstUserMessage())] : [];
  chat.isOpening = false;

  dialogue.add("system", systemPrompt(chat, toolbox));
  for (const { message, step } of conversation.entries) {
    if (message) dialogue.add(message.role, message.content);
    if (step) dialogue.add("user", recount(step, { briefly: !step.event }));
  }
  for (const step of opening) dialogue.add("user", recount(step));
  for (const { role, content } of order.messages) dialogue.add(role, content);

  const { definitions } = toolbox;
  const maxTurns = Math.min(
    order.max_turns ?? Number.POSITIVE_INFINITY,
    dependencies.settings.TOOLYARD_AGENT_MAX_TURNS,
  );
  for (let turn = 0; turn < maxTurns; turn++) {
    const prose = new Prose(chat.say);
    const { text, calls, finish_reason } = await dialogue.ask(definitions, (piece) => prose.write(piece));
    for (const call of calls) dialogue.answerCall(call, await takeCall(chat, toolbox, triggers, call));
    const step = await takeCode(chat, toolbox, text);
    if (step) dialogue.add("user", codeFeedback(step) + toolbox.hintFor(step));
    else prose.finish();
    if (!step && calls.length === 0) return { finish_reason };
    chat.endParagraph();
  }
  chat.say(`Stopped: the agent reached its limit of turns (${maxTurns}) before it had an answer.`);
  return { finish_reason: "length" };
}

/** Gives what the model reads: the result, and those of the tools that waited for it. */
async function takeCall(chat: Chat, toolbox: Toolbox, triggers: Triggers, call: FunctionCall): Promise<string> {
  const { dependencies, caller, order, conversation, signal } = chat;
  let called: GivenTool | undefined;
  const heading = { type: "call", tool: call.name, input: call.arguments } as const;
  const step = await chat.journal.step(
    heading,
    async () => {
      const given = toolbox.function(call.name);
      called = given;
      const values = { ...readArguments(call.arguments), ...overridesOf(given.attachment, conversation.variables) };
      return callTool(dependencies, caller, given.tool, values, {
        request_id: order.request_id,
        pool: order.pool,
        signal,
      });
    },
    signal,
  );
  const followers = called?.attachment ? await triggers.onToolEnd(called.attachment, step) : [];
  const result = step.status === "succeeded" ? step.output : `Error: ${step.output}`;
  return [result, ...followers.map((it) => recount(it))].join("\n\n");
}

function readArguments(json: string): JsonObject {
  try {
    const value = parseExact(json.trim() || "{}");
    if (isJsonObject(value)) return value;
  } catch (error) {
    throw new ToolyardError("invalid_request", `The arguments are not JSON: ${(error as Error).message}`);
  }
  throw new ToolyardError("invalid_request", "The arguments must be a JSON object.");
}

/** Nothing, unless the text has a block that is marked to run. */
async function takeCode(chat: Chat, toolbox: Toolbox, text: string): Promise<Step | undefined> {
  const limit = chat.dependencies.settings.TOOLYARD_MAX_BLOCKS;
  const found = readBlocks(text, limit, { execute: false });
  if (found.kind !== "blocks" || !found.blocks.some(({ execute }) => execute)) {
    if (!MARKED.test(text)) return undefined;
    const tooMany = found.kind === "too_many_blocks" && `Nothing ran: a message may have ${limit} blocks.`;
    const output = found.kind === "unclosed_fence" ? found.message : tooMany || MISPLACED;
    return chat.journal.step({ type: "code", tool: null, input: text }, async () => ({ status: "failed", output }));
  }
  const wanted = found.blocks.filter(({ execute, filename }) => execute || filename);
  const input = wanted.map(({ code }) => code).join("\n");
  return chat.journal.step(
    { type: "code", tool: wanted.find(({ tool }) => tool)?.tool ?? null, input },
    async () => {
      const blocks = toolbox.pin(wanted);
      const note = chat.files.leftOutNote;
      const outcome = await runBlocks(chat, blocks, chat.files);
      if (!note) return outcome;
      // The model need not pass the note on, so the user is told directly.
      chat.endParagraph();
      chat.say(note);
      return { ...outcome, output: `${note}\n${outcome.output}` };
    },
    chat.signal,
  );
}
