import type { Step } from "@toolyard/agents";
import { DEFAULT_POOL } from "@toolyard/jobs";
import type { ToolType } from "@toolyard/tools";
import type { Chat, Conclusion } from "../chat/chat.ts";
import { Draft } from "./draft.ts";
import { INSTRUCTIONS, type Proposal, readProposal } from "./proposal.ts";

/** Has the model write a tool, builds and tests it, and gives the errors back until it passes. */
export async function buildTool(chat: Chat, type: ToolType): Promise<Conclusion> {
  const { means, order, dialogue, journal, signal } = chat;
  const packages = means.jobs.presence.list(DEFAULT_POOL)[0]?.environment.packages ?? [];
  dialogue.add(
    "system",
    [...order.instructions, INSTRUCTIONS[type], `Installed: ${packages.join(", ")}.`].join("\n\n"),
  );
  for (const { role, content } of order.messages) dialogue.add(role, content);

  const draft = new Draft(chat, type);
  let proposal: Proposal | undefined;

  /** Gives the step that failed, if one did. */
  async function attempt(text: string): Promise<Step | undefined> {
    const read = async (): Promise<Proposal> => {
      proposal = readProposal(text, type, proposal);
      return proposal;
    };
    const built = await journal.step(
      { type: "build", tool: draft.saved?.name ?? null, input: text },
      async () => draft.build(await read()),
      signal,
    );
    if (built.status !== "succeeded" || !proposal) return built;
    const current = proposal;
    const input = type === "code" ? JSON.stringify(current.sample_input) : current.test;
    const tested = await journal.step({ type: "test", tool: current.name, input }, () => draft.test(current), signal);
    if (tested.status !== "succeeded") return tested;
    await draft.finish(current);
    return undefined;
  }

  const tries = Math.min(order.max_turns ?? Number.POSITIVE_INFINITY, means.settings.TOOLYARD_AGENT_BUILD_TRIES);
  let failed: Step | undefined;
  for (let tried = 0; tried === 0 || (failed && tried < tries); tried++) {
    if (failed)
      dialogue.add("user", `The ${failed.type} failed:\n${failed.output}\n\nMend it, and send every block again.`);
    failed = await attempt((await dialogue.ask()).text);
  }

  const { saved } = draft;
  if (failed) chat.say(`No working tool came of ${tries} tries. The last error:\n\n${failed.output}`);
  else chat.say(`The tool ${saved?.name} builds, and passes the test that was written for it.`);
  chat.endParagraph();
  if (saved) chat.say(`It is saved as a draft. Read it, then publish it: POST /v1/agents/tools/${saved.name}/publish`);
  return { finish_reason: failed ? "length" : "stop", tool: saved && { ...saved, passed: !failed } };
}
