/**
 * Dependencies point one way: apps, then services, then libs. This reads what the packages declare;
 * `turbo boundaries` holds their imports, relative ones too, to those declarations.
 * Inside a service, folders point one way too, in the order that layers/order.ts gives.
 */
import { globSync, readFileSync } from "node:fs";
import { checkFolders } from "./layers/folders.ts";
import { layersByPackage } from "./layers/order.ts";

const mayDependOn: Record<string, string[]> = { apps: ["services", "libs"], services: ["libs"], libs: ["libs"] };

const packages = Object.keys(mayDependOn).flatMap((layer) =>
  globSync(`${layer}/*/package.json`).map((path) => {
    const manifest = JSON.parse(readFileSync(path, "utf8"));
    const { dependencies, devDependencies, peerDependencies, optionalDependencies } = manifest;
    const needs = Object.keys({ ...dependencies, ...devDependencies, ...peerDependencies, ...optionalDependencies });
    return { name: manifest.name as string, path, layer, needs };
  }),
);

for (const { path, layer, needs } of packages) {
  const allowed = mayDependOn[layer] ?? [];
  for (const needed of packages.filter((other) => needs.includes(other.name) && !allowed.includes(other.layer))) {
    console.error(`${path} depends on ${needed.name}, but ${layer} may depend only on ${allowed.join(" and ")}.`);
    process.exitCode = 1;
  }
}

const undeclared = globSync("services/*").filter((service) => !layersByPackage[service]);
const faults = [
  ...undeclared.map((service) => `${service} has no layers.`),
  ...Object.entries(layersByPackage).flatMap(([folder, layers]) => checkFolders(`${folder}/src`, layers)),
];
if (faults.length > 0) {
  console.error(`${faults.join("\n")}\nThe layers are declared in scripts/layers/order.ts.`);
  process.exitCode = 1;
}
