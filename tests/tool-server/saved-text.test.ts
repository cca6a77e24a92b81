import { describe, expect, test } from "vitest";
import { newShell } from "../cli/shell.ts";
import { api, fenced, fileForm, runCode, sharedStack, upload } from "../support/index.ts";

const DECOMPOSED = "Zürich.csv".normalize("NFD");

describe.concurrent("text as users save it", () => {
  test.for(["# coding: cp1252", "#!/usr/bin/env python\n# -*- coding: latin-1 -*-", "# vim: fileencoding=gbk"])(
    "a block headed %j is the text that was sent",
    async (head) => expect((await runCode(fenced(`${head}\nprint("Zürich → 東京")`))).output).toBe("Zürich → 東京\n"),
  );

  test("so are a saved module and an XML file that name an encoding", async () => {
    const blocks = [
      { language: "python", filename: "city.py", execute: false, code: '# coding: cp1252\nNAME = "Zürich"' },
      { language: "xml", filename: "city.xml", code: '<?xml version="1.0" encoding="ISO-8859-1"?><a>Zürich</a>' },
      {
        language: "python",
        code: 'import city, xml.etree.ElementTree as x\nprint(city.NAME, x.parse("city.xml").getroot().text)',
      },
    ];
    const { body } = await api(sharedStack().adminKey).post("/v1/executions?wait=30", { blocks });
    expect(body.output).toBe("Zürich Zürich\n");
  });

  test("run reads a Python file in the encoding that it names, and a shell file from Windows", async (context) => {
    const shell = await newShell(context);
    await shell.write({
      "west.py": Buffer.from('# -*- coding: latin-1 -*-\r\nprint("Zürich")\r\n', "latin1"),
      "japan.py": Buffer.concat([
        Buffer.from('# coding: cp932\nprint("'),
        Buffer.from("938c8b9e", "hex"),
        Buffer.from('")'),
      ]),
      "unknown.py": Buffer.from('# coding: klingon\nprint("ü")', "latin1"),
      "windows.sh": "\uFEFFecho done > out.txt\r\nls out*\r\n",
    });
    expect(
      await Promise.all(["west.py", "japan.py", "windows.sh"].map((name) => shell.succeeds(`run ${name}`))),
    ).toEqual(["Zürich\n", "東京\n", "out.txt\n"]);
    await shell.write({ "old-mac.sh": "#!/bin/sh\recho one\recho two\r" });
    expect(await shell.succeeds("run old-mac.sh")).toBe("one\ntwo\n");
    expect(await shell.fails("run unknown.py")).toContain("names the encoding klingon");
  });

  test("a file from a Mac is found under its name as typed, or as pasted", async () => {
    const agent_files = [await upload(DECOMPOSED, "1,2")];
    for (const name of ["Zürich.csv", DECOMPOSED]) {
      const code = `import os\nprint(open("${name}").read(), len(os.listdir()))`;
      expect((await runCode(fenced(code), { agent_files })).output).toBe("1,2 1\n");
    }
  });

  test("also in a container", async () => {
    const http = api(sharedStack().adminKey);
    const container = (await http.post("/v1/containers", { name: "box" })).body.id;
    await http.post(`/v1/containers/${container}/files`, fileForm(DECOMPOSED, "1,2"));
    expect((await runCode(fenced("cat Zürich.csv", "sh"), { container })).output).toBe("1,2");
  });
});
