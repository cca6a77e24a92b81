import type { DataFolder } from "../data-folder.ts";

export interface Places {
  folder: DataFolder;
  /** The conda environment's prefix. */
  runtime: string;
  /** The program nats-server, which the conda environment lacks. */
  natsServer: string;
}

export interface Command {
  program: string;
  /** Any user of the machine can read these, so a password goes in `env` or in a file. */
  args: string[];
  env?: Record<string, string>;
}

/** How to run one kind of server. */
export interface Recipe {
  name: string;
  /** The settings with which services reach it. */
  settings: Record<string, string>;
  /** What differs for one service, which has a user of its own. */
  settingsFor?(service: string): Record<string, string>;
  /** Prepares what the server needs, before each start. */
  command(): Promise<Command>;
  /** Asked once the port is open, until it says yes. An error fails the start. */
  isReady?(): Promise<boolean>;
  /** Asked now and then while it runs; by default, `isReady` is. An error or silence counts as no. */
  isAlive?(): Promise<boolean>;
}

export const USER = "toolyard";
