import type { Entry } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import { type JobResult, type ProducedFile, pathOfFile, requireDistinctPaths } from "@toolyard/jobs";
import type { FileRecord, RegistryClient } from "@toolyard/rpc";

/** As many as a job takes. */
const MAX_FILES = 1000;

const idsOf = ({ message, step }: Entry): string[] => message?.files ?? step?.files.map(({ id }) => id) ?? [];

/** The files that each step of a chat starts with: the newest of each name. */
export class WorkingFiles {
  readonly #idsByName = new Map<string, string>();
  readonly #produced = new Map<string, ProducedFile>();

  /** Those of a call's earlier turns may have been deleted since. Those that the request names must be there. */
  static async open(
    { files }: RegistryClient,
    workspace: string,
    named: string[],
    earlier: Entry[],
  ): Promise<WorkingFiles> {
    const get = async (ids: string[]): Promise<FileRecord[]> =>
      ids.length > 0 ? (await files.GetFiles({ workspace, ids })).files : [];
    const getRemaining = (ids: string[]): Promise<FileRecord[]> =>
      get(ids).catch(async (error: unknown) => {
        if (!(error instanceof ToolyardError && error.code === "not_found")) throw error;
        const half = Math.floor(ids.length / 2);
        return half === 0
          ? []
          : [...(await getRemaining(ids.slice(0, half))), ...(await getRemaining(ids.slice(half)))];
      });
    const earlierIds = earlier.flatMap(idsOf);
    const [old, fresh] = await Promise.all([getRemaining(earlierIds.slice(-MAX_FILES)), get(named)]);
    requireDistinctPaths(fresh);
    const working = new WorkingFiles();
    const oldById = new Map(old.map((file) => [file.id, file]));
    const place = (file: FileRecord | undefined): unknown => file && working.#idsByName.set(pathOfFile(file), file.id);
    for (const entry of earlier) {
      // If a step's file has been deleted since, the version that it replaced must not come back.
      const replaced = entry.step?.files.map(({ name }) => name) ?? [];
      for (const name of [...replaced, ...(entry.step?.removed_files ?? [])]) working.#idsByName.delete(name);
      for (const id of idsOf(entry)) place(oldById.get(id));
    }
    fresh.forEach(place);
    return working;
  }

  get names(): string[] {
    return [...this.#idsByName.keys()];
  }

  get ids(): string[] {
    return [...this.#idsByName.values()].slice(-MAX_FILES);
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
      this.#idsByName.set(file.name, file.id);
      this.#produced.set(file.name, file);
    }
  }
}
