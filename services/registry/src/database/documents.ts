import {
  type Collection,
  type Document,
  MongoBulkWriteError,
  MongoServerError,
  type OptionalUnlessRequiredId,
} from "mongodb";

const DUPLICATE_KEY = 11000;

/** The `_id` of something whose own id is unique only within its workspace. */
export function scopedId(workspace: string, id: string): string {
  return `${workspace}/${id}`;
}

/** Inserts the documents that are not there yet, and leaves the others as they are. */
export async function insertMissing<T extends Document>(
  collection: Collection<T>,
  documents: OptionalUnlessRequiredId<T>[],
): Promise<void> {
  if (documents.length === 0) return;
  await collection.insertMany(documents, { ordered: false }).catch(ignoreDuplicates);
}

export function ignoreDuplicates(error: unknown): void {
  const refusals = error instanceof MongoBulkWriteError ? [error.writeErrors].flat() : [];
  if (refusals.length === 0 || refusals.some(({ code }) => code !== DUPLICATE_KEY)) throw error;
}

export function isDuplicateKey(error: unknown): boolean {
  return error instanceof MongoServerError && error.code === DUPLICATE_KEY;
}

/** A time as the wire carries it. */
export function toSeconds(date: Date): number {
  return Math.floor(date.getTime() / 1000);
}
