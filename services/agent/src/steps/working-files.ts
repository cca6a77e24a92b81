import type { Entry } from "@toolyard/agents";
import { type JobResult, type ProducedFile, pathOfFile, requireDistinctPaths } from "@toolyard/jobs";
import type { Caller, FileRecord, RegistryClient } from "@toolyard/rpc";

/** As many as a job takes. */
const MAX_FILES = 1000;
const NAMED_FILES = 10;

const idsOf = ({ message, step }: Entry): string[] => message?.files ?? step?.files.map(({ id }) => id) ?? [];

/** The files that each step of a chat starts with: the newest of each name. */
export class WorkingFiles {
  readonly #idsByName = new Map<string, string>();
  /** The names that the user has given files, also if a step has changed those since. */
  readonly #uploadedNames = new Set<string>();
  readonly #produced = new Map<string, ProducedFile>();

  /** Those of a conversation's earlier turns may have been deleted since. Those that the request names must be there. */
  static async open(
    { files }: RegistryClient,
    { workspace, id: key_id }: Caller,
    named: string[],
    earlier: Entry[],
  ): Promise<WorkingFiles> {
    const get = async (ids: string[], skip_missing: boolean): Promise<FileRecord[]> => {
      const found: FileRecord[] = [];
      for (let start = 0; start < ids.length; start += MAX_FILES) {
        const page = { workspace, key_id, ids: ids.slice(start, start + MAX_FILES), skip_missing };
        found.push(...(await files.GetFiles(page)).files);
      }
      return found;
    };
    const [old, fresh] = await Promise.all([get([...new Set(earlier.flatMap(idsOf))], true), get(named, false)]);
    requireDistinctPaths(fresh);
    const working = new WorkingFiles();
    const oldById = new Map(old.map((file) => [file.id, file]));
    const place = (file: FileRecord, isUpload: boolean): void => {
      working.#put(pathOfFile(file), file.id);
      if (isUpload) working.#uploadedNames.add(pathOfFile(file));
    };
    for (const entry of earlier) {
      // If a step's file has been deleted since, the version that it replaced must not come back.
      const replaced = entry.step?.files.map(({ name }) => name) ?? [];
      for (const name of [...replaced, ...(entry.step?.removed_files ?? [])]) working.#idsByName.delete(name);
      for (const file of idsOf(entry).flatMap((id) => oldById.get(id) ?? [])) place(file, !entry.step);
    }
    for (const file of fresh) place(file, true);
    return working;
  }

  /** Of the files that the next step gets, as is the next. */
  get names(): string[] {
    return this.#byPriority().slice(-MAX_FILES);
  }

  get ids(): string[] {
    return this.names.map((name) => this.#idsByName.get(name) as string);
  }

  /** Says which files the next step does not get, if there are more than a job takes. */
  get leftOutNote(): string | undefined {
    const leftOut = this.#byPriority().slice(0, -MAX_FILES);
    if (leftOut.length === 0) return undefined;
    const more = leftOut.length > NAMED_FILES ? ` and ${leftOut.length - NAMED_FILES} more` : "";
    const names = JSON.stringify(leftOut.slice(0, NAMED_FILES)) + more;
    return `Note: a step takes at most ${MAX_FILES} files, so these were left out of the working folder: ${names}. They can still be downloaded. A container holds more.`;
  }

  /** In this request. */
  get produced(): ProducedFile[] {
    return [...this.#produced.values()];
  }

  /** A container keeps its files, so they are not sent to it again. */
  markPlaced(): void {
    this.#idsByName.clear();
  }

  applyChanges({ files, removed_files = [] }: JobResult): void {
    for (const name of removed_files) {
      this.#idsByName.delete(name);
      this.#produced.delete(name);
    }
    for (const file of files) {
      this.#put(file.name, file.id);
      this.#produced.set(file.name, file);
    }
  }

  /** Keeps the names in the order in which they were last written. */
  #put(name: string, id: string): void {
    this.#idsByName.delete(name);
    this.#idsByName.set(name, id);
  }

  /** The first are the first to be left out: what steps have written, oldest first, and only then the user's files. */
  #byPriority(): string[] {
    const rank = (name: string): number => Number(this.#uploadedNames.has(name));
    return [...this.#idsByName.keys()].sort((a, b) => rank(a) - rank(b));
  }
}
