import type { Logger } from "@toolyard/logging";

/** What a machine gives to anything that it confines. */
export interface Host {
  /** The conda environment with Python, Node, bubblewrap and libseccomp. */
  runtime: string;
  /** The user and group that sandboxes run as when this process is root. */
  uid: number;
  /** The size of the working folder, and separately of /tmp. */
  folderBytes: number;
}

/** Keeps a folder of Python packages on disk until it is disposed. */
export interface EnvironmentLease extends Disposable {
  folder: string;
  /** The same folder, from the root of all environments. */
  path: string;
}

/** Sets of Python packages that a sandbox can have ahead of the default ones. */
export interface Environments {
  readonly root: string;
  lease(id: string): Promise<EnvironmentLease>;
  /** Frees disk. `release` asks for the leases that templates have on an environment. */
  trim(release: (id: string) => Promise<void>): Promise<void>;
}

export interface SandboxConfig extends Host {
  /** A folder for the guest's files. */
  cache: string;
  /** The folder of the default Python packages. It must hold `START_HOOK` in a .pth file. */
  packages: string;
  environments: Environments;
  /** The certificate authorities that sandboxes trust; by default, Mozilla's. */
  certificates?: string | undefined;
  /** The most that one sandbox may have, its files included. */
  memoryBytes: number;
  /** The most processes and threads in one sandbox. */
  processes: number;
  /** For all templates and spares together. */
  templateMemoryBytes: number;
  useCgroups: boolean;
  log: Logger;
  /** Told, for each sandbox that is opened, whether a spare was waiting. */
  onOpen?: ((hadSpare: boolean) => void) | undefined;
}

export interface SandboxSpec {
  /** The dotted names that its Python is likely to import. They change only how warm it starts. */
  imports?: string[] | undefined;
  /** The id of the packages that it has ahead of the default ones. */
  environment?: string | undefined;
  /** At most the configured limit, which is the default. */
  memoryBytes?: number | undefined;
}
