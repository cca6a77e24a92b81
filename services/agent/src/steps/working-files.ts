import type { Entry } from "@toolyard/agents";
import { ToolyardError } from "@toolyard/errors";
import type { ProducedFile } from "@toolyard/jobs";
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
    const twin = fresh.find((file, index) => fresh.findIndex(({ filename }) => filename === file.filename) < index);
    if (twin)
      throw new ToolyardError("invalid_request", `Two of the files are named ${twin.filename}.`, {
        param: "agent_files",
      });
    const working = new WorkingFiles();
    for (const { id, filename } of [...old, ...fresh]) working.#idsByName.set(filename, id);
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

  addProduced(files: ProducedFile[]): void {
    for (const file of files) {
      this.#idsByName.set(file.name, file.id);
      this.#produced.set(file.name, file);
    }
  }
}
