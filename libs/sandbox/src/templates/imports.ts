import { readdirSync } from "node:fs";
import { join } from "node:path";

const IMPORT_STATEMENT =
  /(?:^|;)[ \t]*(?:import[ \t]+([\w., \t]+)|from[ \t]+([\w.]+)[ \t]+import[ \t]*(\([^()]*|[\w, \t]*))/gm;
const MODULE_FILE = /^(\w+)\.(?:py|(?:[\w-]+\.)?so)$/;
/** Imports are at the top, and the rest of a very large block is data. */
const SCANNED_LENGTH = 256 * 1024;
const MAX_NAMES = 500;

/** The dotted names that a Python source may import. A wrong guess costs only time. */
export function importedNames(source: string): string[] {
  const firstWords = (list: string): string[] => list.split(",").flatMap((item) => /[\w.]+/.exec(item)?.[0] ?? []);
  const statements = source.slice(0, SCANNED_LENGTH).matchAll(IMPORT_STATEMENT);
  return statements
    .flatMap(([, plain, from, members]) =>
      from ? [from, ...firstWords(members ?? "").map((member) => `${from}.${member}`)] : firstWords(plain ?? ""),
    )
    .take(MAX_NAMES)
    .toArray();
}

/** Of a dotted name, or of a module's file. */
export function topLevelName(name: string): string {
  return name.split(".", 1).join();
}

interface Listing {
  modules: Set<string>;
  folders: Set<string>;
}

/** Knows which modules an environment has. Its folders are read-only, so each is listed once. */
export class ModuleIndex {
  readonly #roots: string[];
  readonly #listings = new Map<string, Listing>();

  /** Takes the folders of `sys.path`, in order. */
  constructor(roots: string[]) {
    this.#roots = roots;
  }

  /** The modules that importing these names loads: `a.b.c` gives `a` and `a.b` if `c` is a function. */
  resolve(names: Iterable<string>): Set<string> {
    const found = new Set<string>();
    for (const name of names) {
      let folders = this.#roots;
      let module = "";
      for (const part of name.split(".")) {
        const parent = folders.find((folder) => this.#has(folder, part));
        // Importing a package's __main__ would run its program.
        if (!parent || part === "__main__") break;
        module = module ? `${module}.${part}` : part;
        found.add(module);
        folders = this.#list(parent).folders.has(part) ? [join(parent, part)] : [];
      }
    }
    return found;
  }

  #has(folder: string, name: string): boolean {
    const { modules, folders } = this.#list(folder);
    return modules.has(name) || folders.has(name);
  }

  #list(folder: string): Listing {
    let listing = this.#listings.get(folder);
    if (!listing) {
      const entries = readdirSync(folder, { withFileTypes: true });
      listing = {
        modules: new Set(entries.flatMap((entry) => MODULE_FILE.exec(entry.name)?.[1] ?? [])),
        folders: new Set(entries.filter((entry) => entry.isDirectory()).map((entry) => entry.name)),
      };
      this.#listings.set(folder, listing);
    }
    return listing;
  }
}
