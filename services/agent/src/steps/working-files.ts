import type { Entry } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import { type ProducedFile, pathOfFile, requireDistinctPaths } from "@toolyard/jobs";
import type { FileRecord, RegistryClient } from "@toolyard/rpc";

/** As many as a job takes. */
const MAX_FILES = 1000;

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
    const earlierIds = earlier.flatMap(({ message, step }) => message?.files ?? step?.files.map(({ id }) => id) ?? []);
    const [old, fresh] = await Promise.all([getRemaining(earlierIds.slice(-MAX_FILES)), get(named)]);
    requireDistinctPaths(fresh);
    const working = new WorkingFiles();
    for (const file of [...old, ...fresh]) working.#idsByName.set(pathOfFile(file), file.id);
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

  addProduced(files: ProducedFile[]): void {
    for (const file of files) {
      this.#idsByName.set(file.name, file.id);
      this.#produced.set(file.name, file);
    }
  }
}
