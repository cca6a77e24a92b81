"""Runs as a job when an executor starts. Prints each promise of the sandbox that does not hold."""

import ctypes
import os
import resource
import sys

libc = ctypes.CDLL(None)
with open("/proc/self/status") as status_file:
    status = dict(line.rstrip("\n").split(":\t", 1) for line in status_file if ":\t" in line)
with open("/proc/self/mounts") as mounts_file:
    writable = {fields[1] for fields in map(str.split, mounts_file) if fields[3].startswith("rw")}
with open("/proc/net/route") as routes_file:
    routes = routes_file.readlines()
devices = {f"/dev/{name}" for name in ("null", "zero", "full", "random", "urandom", "tty")}
private = {os.getcwd(), "/tmp", "/tmp/.cgroups", "/dev/shm", "/dev/pts", "/proc"}

promises = {
    "it has no capabilities": int(status["CapPrm"], 16) == 0 and status["NoNewPrivs"] == "1",
    "it has a seccomp filter": status["Seccomp"] == "2",
    "it cannot make namespaces": libc.unshare(os.CLONE_NEWUSER) == -1,
    "it sees only its own processes": {name for name in os.listdir("/proc") if name.isdigit()} == {"1", "2"},
    "it has no route": len(routes) <= 1,
    "it cannot see the executor's socket": os.listdir("/tmp") == [],
    "it can write only to its own folders": writable <= private | devices,
    "it cannot open its supervisor": not os.access("/proc/1/mem", os.R_OK) and not os.access("/proc/1/fd", os.R_OK),
    "it has a process limit": resource.getrlimit(resource.RLIMIT_NPROC)[1] == int(sys.stdin.read()),
}
print(", ".join(f"not true that {promise}" for promise, holds in promises.items() if not holds) or "confined")
