/** Where each kind of object lives in the bucket. */
export const objectKeys = {
  file: (workspace: string, fileId: string): string => `files/${workspace}/${fileId}`,
  /** Followed by `WORKSPACE/ID`, an empty mark for an upload that the registry may never have listed. */
  unconfirmedUploads: "doubts/",
  /** With an empty id, the prefix of all of a container's files. */
  containerFile: (workspace: string, containerId: string, id: string): string =>
    `containers/${workspace}/${containerId}/${id}`,
  /** A tool's code, by its SHA-256. */
  bundle: (workspace: string, hash: string): string => `bundles/${workspace}/${hash}`,
  /** An empty object that is there only during `Store.flush`. */
  flush: "flush",
  environment: (id: string): string => `environments/${id}.tar.zst`,
  /** A job that is too large for a NATS message, until it has run. */
  job: (workspace: string, name: string): string => `jobs/${workspace}/${name}.json`,
  /** The code and output of a finished job, when they are too large for a NATS message. */
  transcript: (workspace: string, jobId: string, attempt: number): string =>
    `transcripts/${workspace}/${jobId}-${attempt}.json`,
};
