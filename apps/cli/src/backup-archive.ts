import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, createWriteStream } from "node:fs";
import type { Readable, Writable } from "node:stream";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import { constants, createGunzip, createGzip } from "node:zlib";

/** Writes some entries of a folder to a new .tar.gz that only its owner can read. */
export function pack(folder: string, entries: string[], file: string, signal: AbortSignal): Promise<void> {
  // A server's folder may be a link to another disk, and the link alone would be no backup.
  return withTar(["--create", "--dereference", "--directory", folder, "--", ...entries], (tar) =>
    pipeline(
      tar.stdout,
      createGzip({ level: constants.Z_BEST_SPEED }),
      createWriteStream(file, { flags: "wx", mode: 0o600, flush: true }),
      { signal },
    ),
  );
}

/** Fails if the file is cut short or altered, which gzip's checksum shows only once everything is unpacked. */
export function unpack(file: string, folder: string, signal: AbortSignal): Promise<void> {
  // Without --ignore-zeros, tar would stop reading before that checksum.
  return withTar(["--extract", "--ignore-zeros", "--no-same-owner", "--directory", folder], (tar) =>
    pipeline(createReadStream(file), createGunzip(), tar.stdin, { signal }),
  );
}

/** Settles only once tar has ended, so that the caller can remove what it wrote. */
async function withTar(
  args: string[],
  transfer: (tar: { stdin: Writable; stdout: Readable }) => Promise<void>,
): Promise<void> {
  const tar = spawn("setpriv", ["--pdeathsig", "KILL", "tar", "--file=-", ...args], {
    env: { PATH: process.env.PATH },
  });
  const ended = Promise.all([text(tar.stderr), once(tar, "close")]);
  const failure = await transfer(tar).catch((error: NodeJS.ErrnoException) => {
    tar.kill("SIGKILL");
    return error;
  });
  const [complaints] = await ended;
  // A broken pipe only says that tar gave up, and tar says why.
  if (failure && failure.code !== "EPIPE" && failure.code !== "ERR_STREAM_PREMATURE_CLOSE") throw failure;
  if (failure || tar.exitCode !== 0) throw new Error(complaints.split("\n")[0] || "tar was stopped");
}
