// TOOLYARD_KEY=... node examples/jobs/over-http.ts
import { Toolyard } from "@toolyard/client";

const toolyard = new Toolyard({ url: process.env.TOOLYARD_URL, key: process.env.TOOLYARD_KEY ?? "" });
const { status, files } = await toolyard.run({
  blocks: [{ language: "python", code: 'open("answer.txt", "w").write(str(6 * 7))' }],
});
for (const { id, name } of files) console.log(status, name, new TextDecoder().decode(await toolyard.download(id)));
