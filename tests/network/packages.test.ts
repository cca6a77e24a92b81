import { createServer } from "node:http";
import { expect, test } from "vitest";
import { fenced, newAuthor, startStack, typedSource, zipOf } from "../support/index.ts";
import { serve } from "./servers.ts";

const METADATA = "Metadata-Version: 2.2\nName: tiny\nVersion: 1.0\n";
const wheel = {
  "tiny.py": "answer = 42",
  "tiny-1.0.dist-info/METADATA": METADATA,
  "tiny-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
  "tiny-1.0.dist-info/RECORD": "",
};

/** An index with one file of `tiny`. It sends other names on to PyPI only for the installer, which has the host's network. */
function index(filename: string, content: Uint8Array) {
  return serve(
    createServer(({ url }, response) => {
      if (url === "/simple/tiny/")
        response.setHeader("content-type", "text/html").end(`<a href="/${filename}">${filename}</a>`);
      else if (url === `/${filename}`) response.end(content);
      else response.writeHead(302, { location: `https://pypi.org${url}` }).end();
    }),
  );
}

test("pip installs into the job's own folder where the pool allows the index", async () => {
  using packages = await index("tiny-1.0-py3-none-any.whl", zipOf(wheel));
  const host = `127.0.0.1:${packages.port}`;
  await using stack = await startStack({
    TOOLYARD_PRELOAD: "none",
    TOOLYARD_PYTHON_INDEX_URL: `http://${host}/simple`,
    TOOLYARD_POOL_NETWORK: host,
  });
  const user = await newAuthor({ stack });
  const [install, use] = [fenced("pip install -q tiny", "sh"), fenced("import tiny\nprint(tiny.answer)")];
  expect(await user.run(`${install}\n${use}`)).toMatchObject({ output: "42\n", usage: { file_ids_names: [] } });
  expect((await user.run(use)).output).toContain("ModuleNotFoundError");
  const inOneBlock = 'import os\nos.system("pip install -q tiny")\nimport tiny\nprint(tiny.answer)';
  expect((await user.run(fenced(inOneBlock))).output).toBe("42\n");

  const container = (await user.post("/v1/containers", { name: "a" })).body.id;
  for (const message of [fenced("pass"), install]) await user.run(message, { container });
  expect((await user.run(use, { container })).output).toBe("42\n");
});

test("a source-only pin is built in a sandbox that reaches the index and nothing else", {
  timeout: 180_000,
}, async () => {
  using unlisted = await serve(createServer());
  const backend = `import socket, zipfile
def build_wheel(folder, *_, **__):
    reached = socket.socket().connect_ex(("127.0.0.1", ${unlisted.port})) == 0
    with zipfile.ZipFile(folder + "/tiny-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in (${JSON.stringify(wheel)} | {"tiny.py": f"reached = {reached}"}).items():
            wheel.writestr(name, text)
    return "tiny-1.0-py3-none-any.whl"`;
  const project = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]';
  using packages = await index(
    "tiny-1.0.zip",
    zipOf({ "tiny-1.0/pyproject.toml": project, "tiny-1.0/backend.py": backend, "tiny-1.0/PKG-INFO": METADATA }),
  );
  await using stack = await startStack({
    TOOLYARD_PRELOAD: "none",
    TOOLYARD_PYTHON_INDEX_URL: `http://127.0.0.1:${packages.port}/simple`,
  });
  const author = await newAuthor({ stack });
  const { id, lock } = await author.built(
    typedSource({ prelude: "import tiny", body: "return Output(value=tiny.reached)" }),
    { dependencies: ["tiny==1.0"] },
  );
  expect(lock).toContain("tiny==1.0");
  expect([(await author.test(id)).output, unlisted.connections()]).toEqual([{ value: false }, 0]);
});
