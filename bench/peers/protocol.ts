/** What a peer is given at its start. Its environment variables are those for its jobs. */
export interface PeerSetting {
  /** The sandbox's own interpreter. */
  python: string;
  /** Where its own packages are installed, if it has any. */
  libraries: string;
  /** Its jobs' home, with the font cache. Their working folders are made beneath it. */
  home: string;
}

export interface PeerRequest {
  code: string;
  /** For Jupyter: run the code in a new kernel, or end that kernel. */
  kernel?: "start" | "stop";
}

/** Gives what the code printed, or throws. */
export type Execute = (request: PeerRequest) => Promise<string>;
