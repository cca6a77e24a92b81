import { expect, test } from "vitest";
import { download, fenced, fileForm, newAuthor, upload } from "../support/index.ts";

async function newContainer() {
  const author = await newAuthor();
  const container = (await author.post("/v1/containers", { name: "box" })).body.id;
  const files = `/v1/containers/${container}/files`;
  return {
    ...author,
    files,
    send: async (name: string, content: string) => (await author.post(files, fileForm(name, content))).body,
    shell: async (code: string, fields = {}) => (await author.run(fenced(code, "sh"), { container, ...fields })).output,
  };
}

test("an upload keeps the folder that it is sent with, unless that is outside the working folder", async () => {
  const box = await newContainer();
  const paths = {
    "a/x.py": "a/x.py",
    "b/x.py": "b/x.py",
    "./c/deep/x.py": "c/deep/x.py",
    "/mnt/data/d/x.py": "d/x.py",
    "../up.py": "up.py",
    "/home/ada/far.py": "far.py",
  };
  for (const [name, path] of Object.entries(paths))
    expect(await box.send(name, `${name}\n`)).toMatchObject({ path: `/mnt/data/${path}` });
  expect(await box.shell(`cat ${Object.values(paths).join(" ")}`)).toBe(`${Object.keys(paths).join("\n")}\n`);

  expect((await box.send("a", "")).error.code).toBe("conflict");
  expect((await box.send(`${"n".repeat(256)}/x.py`, "")).error.message).toContain("longer than 255 bytes");
  expect((await box.send(`${"n/".repeat(512)}x.py`, "")).error.message).toContain("longer than 1024 bytes");
  for (const name of ["a/", "a/.."]) expect((await box.send(name, "")).error.message).toContain("needs a file name");
});

test("a file that an upload replaces is kept, and the answer names it", async () => {
  const box = await newContainer();
  const texts = ["1", "2", "3", "4"];
  const answers = await Promise.all(texts.map((text) => box.send("x.py", text)));
  answers.push((await box.post(box.files, { file_id: await upload("x.py", "5", box) })).body);
  expect(await box.shell("cat x.py", { agent_files: [await upload("x.py", "6", box)] })).toBe("6");
  answers.push(...(await box.get(box.files)).body.data);

  const kept = answers.flatMap(({ replaced_file_id }) => replaced_file_id ?? []);
  const contents = await Promise.all(kept.map(async (id) => String(await download(id, box))));
  expect(contents.sort()).toEqual([...texts, "5"]);
});
