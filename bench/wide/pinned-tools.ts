import assert from "node:assert/strict";
import { globSync, rmSync } from "node:fs";
import { availableParallelism } from "node:os";
import { join } from "node:path";
import { randomHex } from "@toolyard/jobs";
import { setUp } from "../../scripts/set-up/launch.js";
import { tinyWheel } from "../../tests/support/wheels.ts";
import { callMany } from "../measure.ts";
import { invoke, publishTool } from "../tools.ts";
import type { GrowthCase } from "./growth.ts";
import { pydanticWheels, serveIndex } from "./package-index.ts";

const sourceFor = (library: string): string => `import ${library}
from pydantic import BaseModel

class Input(BaseModel):
    pass

class Output(BaseModel):
    version: int

def handler(input: Input) -> Output:
    return Output(version=${library}.version)
`;

/** The cache outlives the stack, and would keep an environment for each of these tools. */
async function removeEnvironmentsWith(library: string): Promise<void> {
  const cwd = join(String((await setUp()).TOOLYARD_CACHE), "environments");
  for (const module of globSync(`*/*/packages/${library}.py`, { cwd })) {
    rmSync(join(cwd, module, "../.."), { recursive: true });
  }
}

/** Typed tools that each pin another version of one library, and so each have an environment of their own. */
export const pinnedTools: GrowthCase = {
  name: "pinned tools",
  size: 20,
  quickSize: 1,
  async prepare({ size, start, resources }) {
    const library = `tiny_${randomHex().slice(0, 12)}`;
    const versions = Array.from({ length: size }, (_, index) => index + 1);
    const wheels = new Map([...(await pydanticWheels()), ...versions.map((version) => tinyWheel(library, version))]);
    const stack = await start({ TOOLYARD_PYTHON_INDEX_URL: await serveIndex(wheels, resources) });
    resources.defer(() => removeEnvironmentsWith(library));

    const ids = new Map<number, string>();
    async function publishNext(): Promise<void> {
      const version = Number(versions.shift());
      const fields = {
        name: `pinned_${version}`,
        code_src: sourceFor(library),
        dependencies: [`${library}==${version}`],
      };
      ids.set(version, await publishTool(stack, fields, {}));
    }
    await callMany(publishNext, size, availableParallelism());
    return {
      async "call each in turn"() {
        for (const [version, id] of ids) assert.deepEqual(await invoke(stack, id, {}), { version });
      },
    };
  },
};
