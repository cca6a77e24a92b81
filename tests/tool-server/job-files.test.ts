import { hash, randomBytes } from "node:crypto";
import { describe, expect, test } from "vitest";
import { download, downloadAll, fenced, runCode, upload } from "../support/index.ts";

describe.concurrent("a job's files", () => {
  test("come back from any depth, under any name, also after a failure", async () => {
    const names = ["empty", "a/b/c/deep.txt", ".hidden", 'Ünï 名 "q"; 100%.txt', "line\nbreak", "-rf", "back\\slash"];
    const code = `import os
for name in ${JSON.stringify(names)}:
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "w") as f: f.write("" if name == "empty" else name)
raise RuntimeError`;
    const result = await runCode(fenced(code));
    expect(result.exitCode).toBe(1);
    expect(await downloadAll(result.files)).toEqual({ ...Object.fromEntries(names.map((n) => [n, n])), empty: "" });
  });

  test("are only regular files, and no bytecode or unnamed script", async () => {
    const code = `ln -s /etc/passwd link; ln -s /usr folder-link; ln -s loop loop; mkfifo pipe; mkdir empty
python -c 'import socket; socket.socket(socket.AF_UNIX).bind("socket")'
echo 'N = 1' > m.py; python -m py_compile m.py; ls __pycache__`;
    const result = await runCode(fenced(code, "sh"));
    expect(result.output).toMatch(/^m\..*\.pyc\n$/);
    expect(Object.keys(result.files)).toEqual(["m.py"]);
  });

  test("come back even if they are unreadable, or their name is not UTF-8", async () => {
    const code = "mkdir d; printf 1 > d/f; chmod 0 d/f d; printf 2 > $'bad\\xff'; chmod 0 .";
    expect(await downloadAll((await runCode(fenced(code, "sh"))).files)).toEqual({ "d/f": "1", "bad\uFFFD": "2" });
  });

  test("that are nested too deep to name are noted, and the others returned", async () => {
    const code =
      'import os\nopen("top", "w").close()\nfor _ in range(60): os.mkdir("d" * 100); os.chdir("d" * 100)\nopen("lost", "w").close()';
    const result = await runCode(fenced(code));
    expect(result.output).toMatch(/^Not returned: .*the paths are too long\.\n$/);
    expect(Object.keys(result.files)).toEqual(["top"]);
  });

  test("go in under their names, and come back only if they change", async () => {
    const agent_files = [await upload("same.csv", "1,2"), await upload("changed é.txt", "aaa")];
    const code = 'print(open("same.csv").read())\nwith open("changed é.txt", "r+") as f: f.write("b")';
    const result = await runCode(fenced(code), { agent_files });
    expect(result.output).toBe("1,2\n");
    expect(await downloadAll(result.files)).toEqual({ "changed é.txt": "baa" });
  });

  test("from one job can go straight into the next", async () => {
    const { files } = await runCode(fenced("mkdir out; echo carried > out/a.txt", "sh"));
    expect((await runCode(fenced("cat out/a.txt", "sh"), { agent_files: [files["out/a.txt"]] })).output).toBe(
      "carried\n",
    );
  });

  test("of the same name are refused rather than overwritten", async () => {
    const agent_files = [await upload("a.txt", "1"), await upload("a.txt", "2")];
    await expect(runCode(fenced("print(1)"), { agent_files })).rejects.toThrow(/HTTP 400.*named .*a\.txt/);
  });

  test("that are large go in and out unchanged", async () => {
    const content = randomBytes(20e6);
    const { files } = await runCode(fenced("cp in.bin out.bin", "sh"), {
      agent_files: [await upload("in.bin", content)],
    });
    expect(hash("sha256", await download(files["out.bin"]))).toBe(hash("sha256", content));
  });
});
