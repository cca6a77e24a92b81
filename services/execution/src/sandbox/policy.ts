/** What a sandbox can see and use. The guest's seccomp.py has the system calls, and confinement.py the private mounts. */
import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { WORKING_FOLDER } from "@toolyard/jobs";
import { GiB } from "@toolyard/settings";
import { PYTHON_VERSION } from "../environments/default-environment.ts";
import type { SandboxSettings } from "../settings.ts";

export const RUNTIME = "/opt/runtime";
export const GUEST = "/opt/toolyard";
/** Each job's private /tmp hides these three from it. */
const EXECUTOR_SOCKET = "/tmp/.executor";
export const CGROUPS = "/tmp/.cgroups";
export const ENVIRONMENTS = "/tmp/.environments";

export const STANDARD_LIBRARY = `lib/python${PYTHON_VERSION}`;
/** The packages of a tool that has pins, where the guest looks for them. */
const OWN_PACKAGES = "/opt/packages";

/** The system's programs and data. /usr/local and /usr/src are left out, since deployments keep settings there. */
const SYSTEM_PATHS = [
  ...["bin", "sbin", "lib", "lib64"].flatMap((name) => [`/usr/${name}`, `/${name}`]),
  ...["/usr/libexec", "/usr/include", "/usr/share"],
  ...["/etc/alternatives", "/etc/fonts", "/etc/ld.so.cache", "/etc/mime.types", "/etc/protocols", "/etc/services"],
];
const GUEST_ETC_FILES = ["passwd", "group", "hosts", "nsswitch.conf", "resolv.conf"];
const CERTIFICATES = "/etc/ssl/certs/ca-certificates.crt";

export const SANDBOX_VARIABLES = {
  PATH: `/opt/bin:${GUEST}/bin:/usr/bin:/bin:/tmp/.local/bin`,
  HOME: "/tmp",
  USER: "sandbox",
  LANG: "C.UTF-8",
  // Keeps standard output and error in the order written, and a killed job's last words.
  PYTHONUNBUFFERED: "1",
  // Bytecode is dated to the second, so a module rewritten by the next block would look unchanged.
  PYTHONDONTWRITEBYTECODE: "1",
  // Each client looks somewhere else by default.
  SSL_CERT_FILE: CERTIFICATES,
  REQUESTS_CA_BUNDLE: CERTIFICATES,
  CURL_CA_BUNDLE: CERTIFICATES,
  NODE_OPTIONS: `--use-openssl-ca --require=${GUEST}/site/node-start.cjs`,
  // A refusal will not be different the next time.
  PIP_RETRIES: "0",
  PIP_DISABLE_PIP_VERSION_CHECK: "1",
};

/** A host path that the sandbox's user must be able to reach. */
export interface Mount {
  source: string;
  target: string;
  writable?: boolean;
}

export interface TemplatePaths {
  guest: string;
  packages: string;
  ownPackages: string | undefined;
  /** All tools' packages, of which a sandbox is given one tool's. */
  environments: string;
  socket: string;
  cgroups: string | undefined;
}

export function templateMounts(
  settings: SandboxSettings,
  { guest, packages, ownPackages, environments, socket, cgroups }: TemplatePaths,
): Mount[] {
  return [
    { source: settings.TOOLYARD_RUNTIME, target: RUNTIME },
    { source: packages, target: `${RUNTIME}/${STANDARD_LIBRARY}/site-packages` },
    // A template that imports a tool's packages runs their code, so it must not see any other's.
    ownPackages ? { source: ownPackages, target: OWN_PACKAGES } : { source: environments, target: ENVIRONMENTS },
    { source: guest, target: GUEST },
    ...GUEST_ETC_FILES.map((name) => ({ source: join(guest, "etc", name), target: `/etc/${name}` })),
    { source: settings.SSL_CERT_FILE ?? join(settings.TOOLYARD_RUNTIME, "ssl/cacert.pem"), target: CERTIFICATES },
    { source: socket, target: EXECUTOR_SOCKET },
    ...(cgroups ? [{ source: cgroups, target: CGROUPS, writable: true }] : []),
  ];
}

/** bubblewrap's arguments for anything that Toolyard confines, but for the network. */
export function confinementArguments(mounts: Mount[], tmpBytes: number): string[] {
  return [
    ...["--unshare-user", "--unshare-pid", "--unshare-ipc", "--unshare-uts"],
    ...["--uid", "1000", "--gid", "1000", "--hostname", "sandbox", "--new-session", "--die-with-parent"],
    ...["--proc", "/proc", "--dev", "/dev", "--size", String(tmpBytes), "--tmpfs", "/tmp"],
    ...SYSTEM_PATHS.filter(existsSync).flatMap((path) =>
      lstatSync(path).isSymbolicLink() && !path.startsWith("/etc/")
        ? ["--symlink", readlinkSync(path), path]
        : ["--ro-bind", path, path],
    ),
    ...mounts.flatMap(({ source, target, writable }) => [writable ? "--bind" : "--ro-bind", source, target]),
  ];
}

/** bubblewrap's arguments for a template, which put the template's process id in the first line on descriptor 4. */
export function templateArguments(settings: SandboxSettings, mounts: Mount[]): string[] {
  return [
    ...confinementArguments(mounts, settings.TOOLYARD_JOB_FOLDER_BYTES),
    ...["--unshare-net", "--as-pid-1", "--json-status-fd", "4"],
    ...["python", "python3"].flatMap((name) => ["--symlink", `${RUNTIME}/bin/python3`, `/opt/bin/${name}`]),
    ...["node", "curl"].flatMap((name) => ["--symlink", `${RUNTIME}/bin/${name}`, `/opt/bin/${name}`]),
    ...["--symlink", "/proc/self/mounts", "/etc/mtab", "--symlink", "/tmp", "/var/tmp"],
    ...["--symlink", `${GUEST}/bin/pip`, "/opt/bin/pip3"],
    ...["--dir", OWN_PACKAGES, "--dir", WORKING_FOLDER, "--chdir", WORKING_FOLDER],
    // All forks of the template share these two.
    ...["--remount-ro", "/dev", "--remount-ro", "/"],
    "--clearenv",
    ...Object.entries(SANDBOX_VARIABLES).flatMap(([name, value]) => ["--setenv", name, value]),
    ...["--", `${RUNTIME}/bin/python3`, `${GUEST}/start.py`],
  ];
}

/** The limits that the guest applies to itself. */
export function guestPolicy(settings: SandboxSettings, hasCgroup: boolean): Record<string, unknown> {
  return {
    working_folder: WORKING_FOLDER,
    executor_socket: EXECUTOR_SOCKET,
    folder_bytes: settings.TOOLYARD_JOB_FOLDER_BYTES,
    folder_entries: 100_000,
    processes: settings.TOOLYARD_JOB_PROCESSES,
    open_files: 4096,
    has_cgroup: hasCgroup,
    // A backstop for the watchdog. It counts memory that is only reserved, such as thread stacks, so it is loose.
    data_bytes: hasCgroup ? null : settings.TOOLYARD_JOB_MEMORY_BYTES + 6 * GiB,
  };
}
