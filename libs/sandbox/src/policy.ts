/** All that a sandbox can see, use and call. The guest gets its part as data, and only applies it. */
import { existsSync, lstatSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { GiB } from "@toolyard/settings";
import type { SandboxConfig } from "./config.ts";
import { GUEST, RUNTIME, STANDARD_LIBRARY, WORKING_FOLDER } from "./paths.ts";
import type { Policy } from "./protocol/messages.ts";

/** The folders that a sandbox can write to. They are in memory, and count towards its limit. */
export const PRIVATE_FOLDERS = [WORKING_FOLDER, "/tmp", "/dev/shm"];
export const FOLDER_ENTRIES = 100_000;
/** Connections, pipes and terminals that are open to the host at once. */
export const MAX_STREAMS = 256;
/**
 * A template may have half as many, and a sandbox's processes a quarter. The limit also caps the descriptors that all
 * processes of one user have in flight, so no script may be able to reach that of the supervisors, which pass them on.
 */
const SUPERVISOR_OPEN_FILES = 16_384;
const TERMINALS = 16;

const words = (text: string): string[] => text.trim().split(/\s+/);

/** A deny list, because a tight allow list breaks numpy and pandas. It holds for templates too, which run libraries' code. */
const NEVER_NEEDED_CALLS = words(`
  unshare umount umount2 pivot_root chroot open_tree move_mount fsopen fsconfig fsmount fspick mount_setattr
  ptrace process_vm_readv process_vm_writev process_madvise pidfd_getfd kcmp
  bpf perf_event_open userfaultfd add_key request_key keyctl fanotify_init
  open_by_handle_at name_to_handle_at quotactl quotactl_fd syslog acct swapon swapoff reboot
  kexec_load kexec_file_load init_module finit_module delete_module iopl ioperm modify_ldt uselib`);
/** A template makes sandboxes with these, and with the namespace flags of `clone`. Sandboxes are refused them all. */
const TEMPLATE_CALLS = ["mount", "setns"];
/** Programs fall back to older calls when these seem absent. A filter cannot read the flags of clone3. */
const ABSENT_CALLS = words("clone3 io_uring_setup io_uring_enter io_uring_register");
/** These hold memory that belongs to no process or folder, which only a cgroup can count. */
const MEMORY_HIDING_CALLS = words("memfd_create memfd_secret shmget msgget semget mq_open");
/** AF_UNIX, AF_INET, AF_INET6 and AF_NETLINK. Others, such as AF_VSOCK, ignore the network namespace. */
const SOCKET_FAMILIES = [1, 2, 10, 16];
const [NO_SETUID, NO_DEVICES, NO_PROGRAMS] = [2, 4, 8];

/** Each sandbox's private /tmp hides these three from it. */
const EXECUTOR_SOCKET = "/tmp/.executor";
export const CGROUPS = "/tmp/.cgroups";
export const ENVIRONMENTS = "/tmp/.environments";

/** An environment's packages, where the guest looks for them. */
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
  ownPackages: string | undefined;
  socket: string;
  cgroups: string | undefined;
}

export function templateMounts(config: SandboxConfig, { guest, ownPackages, socket, cgroups }: TemplatePaths): Mount[] {
  return [
    { source: config.runtime, target: RUNTIME },
    { source: config.packages, target: `${RUNTIME}/${STANDARD_LIBRARY}/site-packages` },
    // A template that imports an environment's packages runs their code, so it must not see any other's.
    ownPackages
      ? { source: ownPackages, target: OWN_PACKAGES }
      : { source: config.environments.root, target: ENVIRONMENTS },
    { source: guest, target: GUEST },
    ...GUEST_ETC_FILES.map((name) => ({ source: join(guest, "etc", name), target: `/etc/${name}` })),
    { source: config.certificates ?? join(config.runtime, "ssl/cacert.pem"), target: CERTIFICATES },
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
export function templateArguments(config: SandboxConfig, mounts: Mount[]): string[] {
  return [
    ...confinementArguments(mounts, config.folderBytes),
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

export function guestPolicy(config: SandboxConfig, hasCgroup: boolean): Policy {
  const folders = PRIVATE_FOLDERS.map((target) => ({
    kind: "tmpfs",
    target,
    flags: NO_SETUID | NO_DEVICES,
    options: `size=${config.folderBytes},nr_inodes=${FOLDER_ENTRIES}${target === WORKING_FOLDER ? ",mode=755" : ""}`,
  }));
  return {
    working_folder: WORKING_FOLDER,
    executor_socket: EXECUTOR_SOCKET,
    private_mounts: [
      ...folders,
      { kind: "devpts", target: "/dev/pts", flags: NO_SETUID | NO_PROGRAMS, options: `ptmxmode=666,max=${TERMINALS}` },
      { kind: "proc", target: "/proc", flags: NO_SETUID | NO_DEVICES | NO_PROGRAMS, options: "" },
    ],
    processes: config.processes,
    open_files: SUPERVISOR_OPEN_FILES,
    streams: MAX_STREAMS,
    // A backstop for the watchdog. It counts memory that is only reserved, such as thread stacks, so it is loose.
    data_bytes: hasCgroup ? null : config.memoryBytes + 6 * GiB,
    refused_calls: NEVER_NEEDED_CALLS,
    absent_calls: hasCgroup ? ABSENT_CALLS : [...ABSENT_CALLS, ...MEMORY_HIDING_CALLS],
    template_calls: TEMPLATE_CALLS,
    socket_families: SOCKET_FAMILIES,
  };
}
