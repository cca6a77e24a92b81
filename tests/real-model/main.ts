/** Tries the agent with a real model. It takes minutes and its results depend on the model, so CI does not run it. */
import { ok } from "node:assert/strict";
import { basename } from "node:path";
import { parseArgs } from "node:util";
import OpenAI from "openai";
import { download, newAuthor, type Stack, startStack } from "../support/index.ts";
import { findModel, startLlamaServer } from "./llama-server.ts";
import { scenarios } from "./scenarios.ts";

const USAGE = `Usage: npm run test:real-model -- [--only SCENARIO]... [--verbose] MODEL [-- OPTIONS]

MODEL is the path or URL of a GGUF file, and OPTIONS go to llama-server. --verbose shows each step and answer.
Scenarios: ${Object.keys(scenarios).join(", ")}`;

/** Greedy, so that runs can be compared. */
const SETTINGS = { temperature: 0, seed: 1, agent_max_turns: 4 };

const INTERRUPTED = "Interrupted";

const { values, positionals } = parseArgs({
  options: { only: { type: "string", multiple: true }, verbose: { type: "boolean" }, help: { type: "boolean" } },
  allowPositionals: true,
});
const [source, ...serverOptions] = positionals;
const names = values.only ?? Object.keys(scenarios);
if (values.help || !source || !names.every((name) => Object.hasOwn(scenarios, name))) {
  console.error(USAGE);
  process.exit(values.help ? 0 : 2);
}

/** What a scenario works with, in a workspace of its own. */
async function setUpOn(stack: Stack) {
  const author = await newAuthor({ stack });
  const client = new OpenAI({ baseURL: `${stack.urls.agent}/v1`, apiKey: author.key, maxRetries: 0 });
  const steps = [];
  return {
    author,
    steps,
    async chat(message: string, fields = {}) {
      const messages = [{ role: "user", content: message }];
      // Streamed, because fetch waits only five minutes for an answer's headers.
      const request = { model: "toolyard", use_agent: true, stream: true, messages, ...SETTINGS, ...fields };
      const answer = { content: "", finish_reason: "" };
      for await (const { choices, usage } of await client.chat.completions.create(request)) {
        answer.content += choices[0]?.delta.content ?? "";
        Object.assign(answer, { finish_reason: choices[0]?.finish_reason ?? answer.finish_reason }, usage);
      }
      steps.push(...answer.steps);
      if (values.verbose) {
        for (const { type, input, status, output } of steps)
          console.error(`[${type}]\n${input}\n[${status}]\n${output}`);
        console.error(`[answer]\n${answer.content}`);
      }
      return answer;
    },
    read({ file_ids_names }, pattern: RegExp) {
      const [id] = file_ids_names.flatMap(Object.entries).find(([, name]) => pattern.test(name)) ?? [];
      ok(id, `no file came back that matches ${pattern}`);
      return download(id, { stack, key: author.key });
    },
  };
}

const model = await findModel(source);
await using server = await startLlamaServer(model, serverOptions);
await using stack = await startStack(server.settings);

// Ending at once would leave the stack's data folder behind.
const interrupted = new Promise((resolve) => {
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => resolve(INTERRUPTED));
});
const rows = [];
for (const name of names) {
  console.error(`Trying ${name}...`);
  const setup = await setUpOn(stack);
  const start = performance.now();
  const tried = scenarios[name](setup).then(
    () => "",
    (error) => `No: ${error.message.replace(/\s+/g, " ").slice(0, 160)}`,
  );
  const fault = await Promise.race([interrupted, tried]);
  if (fault) process.exitCode = 1;
  rows.push([name, setup.steps.length, Math.round((performance.now() - start) / 1000), fault || "Yes"]);
  if (fault === INTERRUPTED) break;
}

const table = [["Scenario", "Steps", "Seconds", "Worked"], ...rows];
console.log(`\n${basename(model)}\n`);
for (const [name, steps, seconds, worked] of table)
  console.log([name.padEnd(14), String(steps).padStart(5), String(seconds).padStart(7), worked].join("  "));
if (!server.showsFunctions)
  console.log(
    "\nThe model's chat template does not show it functions. Give another with -- --chat-template-file FILE.",
  );
