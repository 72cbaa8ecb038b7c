"""Runs a command as the units and the container would: the kernel enforces their filters, on a read-only system."""

import ctypes
import errno
import json
import os
import socket
import tempfile

from tests.deploy.files import DEPLOY, directives, output, run

ALLOW, FAIL_WITH, EQUALS = 0x7FFF0000, 0x00050000, 4
USER = 700


class _Comparison(ctypes.Structure):
    _fields_ = (("argument", ctypes.c_uint), ("how", ctypes.c_int), ("a", ctypes.c_uint64), ("b", ctypes.c_uint64))


def _calls_in(names):
    found = set()
    for name in names:
        if name.startswith("@"):
            lines = [line.strip() for line in output("systemd-analyze", "syscall-filter", name).splitlines()[1:]]
            found |= _calls_in(line for line in lines if line and not line.startswith("#"))
        else:
            found.add(name)
    return found


def unit_filter(unit):
    """The calls that are allowed, and the families of sockets."""
    settings, calls = directives(unit), set()
    for line in settings["SystemCallFilter"]:
        named = _calls_in(line.lstrip("~").split())
        calls = calls - named if line.startswith("~") else calls | named
    return calls - {"socket"}, {getattr(socket, name) for name in settings["RestrictAddressFamilies"][0].split()}


def container_filter():
    rules = json.loads((DEPLOY / "seccomp.json").read_text())["syscalls"]
    calls = {name for rule in rules if "args" not in rule for name in rule["names"]}
    return calls, {rule["args"][0]["value"] for rule in rules if "args" in rule}


def _compile(calls, families, file):
    library = ctypes.CDLL("libseccomp.so.2")
    library.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(library.seccomp_init(FAIL_WITH | errno.ENOSYS))
    for name, *only in [*zip(calls), *(("socket", _Comparison(0, EQUALS, each)) for each in families)]:
        if (number := library.seccomp_syscall_resolve_name(name.encode())) >= 0:
            assert not library.seccomp_rule_add_array(rules, ALLOW, number, len(only), (_Comparison * 1)(*only))
    assert not library.seccomp_export_bpf(rules, file.fileno())
    library.seccomp_release(rules)
    file.seek(0)


def confined(allowed, command, mounts=(), **options):
    system = ["--ro-bind", "/", "/", "--dev", "/dev", "--bind", "/proc", "/proc", "--perms", "1777", "--tmpfs", "/tmp"]
    user = f"setpriv --reuid {USER} --regid {USER} --clear-groups --bounding-set -all" if os.geteuid() == 0 else ""
    with tempfile.TemporaryFile() as program:
        _compile(*allowed, program)
        outer = [*system, *mounts, "--chdir", "/", "--die-with-parent", "--seccomp", program.fileno()]
        return run("bwrap", *outer, *user.split(), *command, pass_fds=[program.fileno()], **options)
