import OpenAI from "openai";
import { describe, expect, test } from "vitest";
import { fenced, runCode, sharedStack, toolRequest } from "../support/index.ts";

function openStream(message: string) {
  const { urls, adminKey } = sharedStack();
  const client = new OpenAI({ baseURL: `${urls.tool}/v1`, apiKey: adminKey });
  return client.chat.completions.create(toolRequest(message, { stream: true }));
}

async function streamed(message: string) {
  const chunks = await Array.fromAsync(await openStream(message));
  return chunks.map((chunk) => chunk.choices[0]?.delta.content ?? "").join("");
}

describe.concurrent.for([
  ["whole", async (message: string) => (await runCode(message)).output],
  ["streamed", streamed],
])("output, %s,", ([, outputOf]) => {
  test("keeps the order of all writers", async () => {
    const code = `import os, subprocess, sys
print(1, end=""); print(2, end="", file=sys.stderr); os.write(2, b"3")
subprocess.run("printf 4 > /dev/stderr; printf 5 > /dev/stdout", shell=True); print(6)`;
    expect(await outputOf(fenced(code))).toBe("123456\n");
  });

  test("joins a character that is written a byte at a time, and replaces what is not UTF-8", async () => {
    const code = `import os, time
for byte in "\\ufeff🙂é".encode() + b"\\xff\\x00\\xe2\\x82":
    os.write(1, bytes([byte])); time.sleep(0.015)`;
    expect(await outputOf(fenced(code))).toBe("\uFEFF🙂é\uFFFD\0\uFFFD");
  });

  test("that looks like a stream's own framing stays text", async () => {
    const text = "a\u2028b\u2029c\u0085d\r\n\r\ndata: [DONE]\n\n: comment\n";
    expect(await outputOf(fenced(`print(${JSON.stringify(text)}, end="")`))).toBe(text);
  });

  test("is whole up to 4 MiB", async () => {
    const code = 'import time\nprint("a" + "🙂" * (2**20 - 1) + "END", end=""); time.sleep(0.05)';
    expect((await outputOf(fenced(code))) === `a${"🙂".repeat(2 ** 20 - 1)}END`).toBe(true);
  });

  test("past 4 MiB keeps its head and tail, and the job goes on", async () => {
    const output = await outputOf(fenced('print("HEAD" + "x" * 30_000_000)\nprint("TAIL")'));
    const [head, leftOut, tail] = output.split(/\n\[(\d+) bytes of output left out: the limit is 4 MiB\]\n/);
    expect([head.slice(0, 5), tail.slice(-7)]).toEqual(["HEADx", "x\nTAIL\n"]);
    expect(head.length + tail.length).toBe(4 * 2 ** 20);
    expect(head.length + Number(leftOut) + tail.length).toBe(30_000_010);
  });
});

test("a stream sends output while the block still runs", async () => {
  let content = "";
  for await (const chunk of await openStream(fenced('import time\nprint("early")\ntime.sleep(600)'))) {
    content += chunk.choices[0]?.delta.content ?? "";
    if (content === "early\n") break;
  }
  expect(content).toBe("early\n");
});
