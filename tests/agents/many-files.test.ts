import { expect, test } from "vitest";
import { newAuthor, upload } from "../support/index.ts";
import { runs, startAgents } from "./scripted-agents.ts";

test("past 1,000 files an agent keeps the user's, and says which it leaves out, also in a call's next request", async () => {
  const author = await newAuthor();
  await author.post("/v1/agents", { name: "helper" });
  const call_id = (await author.post("/v1/agents/helper/calls", { arguments: {} })).body.id;
  const look = runs("import os\nprint(open('mine.txt').read(), len(os.listdir()), os.path.exists('0000'))");
  const write = runs("for n in range(1000): open(f'{n:04}', 'w').close()");
  await using agents = await startAgents([write, look, "Done.", look, "Done."]);

  const agent_files = [await upload("mine.txt", "kept", author)];
  for (const fields of [{ agent_files }, {}]) {
    const { content, steps } = await agents.chat(author, "Go on.", { call_id, ...fields });
    expect(steps.at(-1).output).toContain("kept 1000 False");
    for (const text of [content, agents.told()]) expect(text).toContain('left out of the working folder: ["0000"]');
  }
}, 120_000);
