import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { ROOT } from "../../scripts/set-up/launch.js";
import { plainPython, temporaryFolder } from "../support/index.ts";

/** Preloads a library as a template does, and gives the reason why no template may hold it, if there is one. */
async function faultOf(source: string) {
  const { program, env } = await plainPython();
  await using folder = await temporaryFolder();
  await writeFile(join(folder.path, "library.py"), source);
  const path = [folder.path, join(ROOT, "libs/sandbox/guest"), env.PYTHONPATH].join(":");
  const preload =
    'from toolyard_guest.preload import preload\ntry: preload(["library"], False)\nexcept Exception as e: print(e)';
  return (await promisify(execFile)(program, ["-c", preload], { env: { ...env, PYTHONPATH: path } })).stdout.trim();
}

test.concurrent.for([
  ["import numpy\nrng = numpy.random.default_rng()", "library draws random numbers as it loads"],
  ["import numpy\nnumpy.random.seed(0)", "a library draws random numbers as it loads"],
  ["import uuid\nID = uuid.uuid4()", "library draws random numbers as it loads"],
  ["import secrets\nTOKEN = secrets.token_hex()", "library draws random numbers as it loads"],
  ["import random\nN = random.random()", "a library draws random numbers as it loads"],
  ["import random\nN = random.Random().random()", "library draws random numbers as it loads"],
  ["import time\nSTART = time.time()", "library keeps the time at which it was loaded"],
  ["import datetime\nTODAY = datetime.date.today()", "library keeps the time at which it was loaded"],
  ["import numpy, random\nseeded, own = numpy.random.default_rng(1), random.Random()", ""],
])("a template's verdict on %j is %j", async ([source, fault]) => expect(await faultOf(source)).toBe(fault));

test.concurrent.for([
  ["", "True 1 True"],
  ["sys.version_info = (3, 99)", "False 3 False"],
])("after %j, the tricks on the memory layout give %s", async ([pretence, expected]) => {
  const { program, env } = await plainPython();
  const code = `import ctypes, sys, traceback
${pretence}
from toolyard_guest import memory_layout, settled_heap
kept, depths = [[]], []
settled_heap.settle_heap()
memory_layout.call_on_empty_stack(lambda: depths.append(len(traceback.extract_stack())))
print(memory_layout.IS_KNOWN, depths[0], sys.getrefcount(kept) > 2**30)`;
  const options = { env: { ...env, PYTHONPATH: join(ROOT, "libs/sandbox/guest") } };
  expect((await promisify(execFile)(program, ["-c", code], options)).stdout.trim()).toBe(expected);
});
