import { execFile } from "node:child_process";
import { hash } from "node:crypto";
import { once } from "node:events";
import { writeFile } from "node:fs/promises";
import { createServer } from "node:http";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT, setUp } from "../../scripts/set-up/launch.js";
import { newAuthor, startStack, TOOLS, temporaryFolder, tinyWheel, typedSource } from "../support/index.ts";

async function listen(handler: Parameters<typeof createServer>[1]) {
  const server = createServer(handler).listen(0, "127.0.0.1");
  await once(server, "listening");
  return {
    url: `http://127.0.0.1:${server.address().port}/simple`,
    [Symbol.dispose]: () => server.close().closeAllConnections(),
  };
}

test("an install is stopped while it unpacks past the limit, not at its end", async () => {
  const wheels = new Map([tinyWheel("pydantic", 1), tinyWheel("large", 1, { "large.bin": Buffer.alloc(16e6) })]);
  using index = await listen(({ url }, response) => {
    const name = url.split("/")[2];
    const [file, content] = [...wheels].find(([file]) => file.startsWith(name.split("-")[0]));
    if (url.startsWith("/simple/")) {
      response.setHeader("content-type", "text/html");
      response.end(`<a href="/files/${file}#sha256=${hash("sha256", content)}" data-core-metadata="true">${file}</a>`);
    } else if (name.endsWith(".metadata")) {
      response.end(`Metadata-Version: 2.2\nName: ${name.split("-")[0]}\nVersion: 1\n`);
    } else if (name.startsWith("large")) response.write(content.subarray(0, 15e6));
    else response.end(content);
  });
  await using stack = await startStack({
    TOOLYARD_PRELOAD: "none",
    TOOLYARD_PYTHON_INDEX_URL: index.url,
    TOOLYARD_MAX_ENVIRONMENT_BYTES: String(2 ** 20),
  });
  const author = await newAuthor({ stack, workspace: "w" });
  const { id } = await author.create(typedSource(), { dependencies: ["large==1"] });
  expect(await author.post(`${TOOLS}/${id}/introspect`)).toMatchObject({
    status: 422,
    body: { detail: expect.stringContaining("larger than the limit of 1 MiB") },
  });
});

test("the default packages are installed whatever Python project Toolyard is started in", async () => {
  await using project = await temporaryFolder();
  await writeFile(join(project.path, "pyproject.toml"), '[tool.uv]\nrequired-version = "==0.0.1"\n');
  const asked = [];
  using index = await listen(({ url }, response) => {
    asked.push(url);
    response.writeHead(404).end();
  });
  const env = { ...(await setUp()), TOOLYARD_CACHE: join(project.path, "cache"), UV_DEFAULT_INDEX: index.url };
  const preparing = promisify(execFile)("node", [join(ROOT, "scripts/prepare-cache.ts")], { cwd: project.path, env });
  await expect(preparing).rejects.toThrow("Could not install the default Python packages");
  expect(asked).not.toEqual([]);
});
