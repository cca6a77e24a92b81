import type { Step } from "@toolyard/agents";
import { choosePool, type ToolDetail, type ToolType } from "@toolyard/tools";
import type { Chat, Conclusion } from "../chat/chat.ts";
import { Draft } from "./draft.ts";
import { INSTRUCTIONS, type Proposal, readProposal } from "./proposal.ts";

/**
 * An answer names its draft in these words, by which a later request of the conversation finds it again. The revision
 * tells that request whether anyone has edited it since. It is left out once the prompt may be someone's own.
 */
const SAVED_AS = /saved as the draft `([\w-]+)`(?: \(revision (\d+)\))?/;
const QUESTION = /^[^`]*\?\s*$/;

/** Has the model write a tool, builds and tests it, and gives the errors back until it passes. */
export async function buildTool(chat: Chat, type: ToolType): Promise<Conclusion> {
  const { dependencies, caller, order, dialogue, journal, signal } = chat;
  await using draft = new Draft(chat, type);
  const lastSaved = order.messages.findLast(({ role, content }) => role === "assistant" && SAVED_AS.test(content));
  const [, savedName, revision] = SAVED_AS.exec(lastSaved?.content ?? "") ?? [];
  const earlier = savedName ? await draft.resume(savedName, revision ? Number(revision) : undefined) : undefined;
  const { presence } = dependencies.jobs;
  const pool = choosePool(presence, caller.workspace, {
    ofTool: earlier?.pool,
    preferred: order.pool,
    work: "tries_draft",
  });
  const packages = presence.list(pool)[0]?.environment.packages ?? [];
  const background = [`Installed: ${packages.join(", ")}.`, earlier ? describe(earlier) : []];
  dialogue.add("system", [order.instructions, INSTRUCTIONS[type], ...background].flat().join("\n\n"));
  for (const { role, content } of order.messages) dialogue.add(role, content);
  let proposal: Proposal | undefined;

  /** Gives the step that failed, if one did. */
  async function attempt(text: string): Promise<Step | undefined> {
    const build = async (): ReturnType<Draft["build"]> => {
      proposal = readProposal(text, type, proposal);
      return draft.build(proposal);
    };
    const built = await journal.step({ type: "build", tool: chat.built?.name ?? null, input: text }, build, signal);
    if (built.status !== "succeeded" || !proposal) return built;
    const current = proposal;
    const input = type === "code" ? JSON.stringify(current.sample_input) : current.test;
    const tested = await journal.step({ type: "test", tool: current.name, input }, () => draft.test(current), signal);
    if (tested.status !== "succeeded") return tested;
    if (draft.isOnCopy) {
      draft.leaveCopy();
      return attempt(text);
    }
    if (chat.built) chat.built.passed = true;
    if (type !== "code" && !draft.keepsPrompt)
      await journal.step(
        { type: "prompt", tool: current.name, input: current.description },
        () => draft.draftPrompt(current),
        signal,
      );
    return undefined;
  }

  const tries = Math.min(order.max_turns ?? Number.POSITIVE_INFINITY, dependencies.settings.TOOLYARD_AGENT_BUILD_TRIES);
  let failed: Step | undefined;
  for (let tried = 0; tried === 0 || (failed && tried < tries); tried++) {
    if (failed)
      dialogue.add("user", `The ${failed.type} failed:\n${failed.output}\n\nMend it, and send every block again.`);
    const { text } = await dialogue.ask();
    if (tried === 0 && QUESTION.test(text)) {
      chat.say(text);
      return { finish_reason: "stop" };
    }
    failed = await attempt(text);
    if (draft.wasEdited) {
      chat.say("Someone has edited the draft meanwhile, so it is left as they saved it.");
      return { finish_reason: "stop" };
    }
  }

  const name = chat.built?.name;
  const note = draft.keepsPrompt ? "with its prompt unchanged" : `revision ${draft.revision}`;
  const saved = `saved as the draft \`${name}\` (${note})`;
  if (!failed) {
    chat.say(`The tool builds and passes its own test. It is ${saved}: read it, then publish it.`);
    return { finish_reason: "stop" };
  }
  let left = name ? ` What there is so far does not work, and is ${saved}.` : "";
  if (draft.isOnCopy) left = ` The change does not work, so the draft \`${savedName}\` is left as it was.`;
  chat.say(
    `The limit of tries (${tries}) was reached.${left} The last error:\n\n${failed.output.replace(/^/gm, "    ")}`,
  );
  return { finish_reason: "length" };
}

function describe({ name, description, dependencies, code_src }: ToolDetail): string {
  return `The draft ${name} is now:\n${code_src}\n${JSON.stringify({ name, description, dependencies })}`;
}
