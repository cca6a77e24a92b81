import { zipSync } from "fflate";

/** A package of one module, which holds its version, by its file name. Further files come last, uncompressed. */
export function tinyWheel(name: string, version: number, more: Record<string, Uint8Array> = {}): [string, Uint8Array] {
  const info = `${name}-${version}.dist-info`;
  const files = {
    [`${name}.py`]: Buffer.from(`version = ${version}`),
    [`${info}/METADATA`]: Buffer.from(`Metadata-Version: 2.2\nName: ${name}\nVersion: ${version}\n`),
    [`${info}/WHEEL`]: Buffer.from("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
    [`${info}/RECORD`]: Buffer.alloc(0),
  };
  return [`${name}-${version}-py3-none-any.whl`, zipSync({ ...files, ...more }, { level: 0 })];
}
