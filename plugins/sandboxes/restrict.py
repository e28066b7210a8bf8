"""A script that confines itself with Landlock and then becomes the command: `restrict.py POLICY COMMAND…`.

Landlock covers files and TCP. A seccomp filter closes the other sockets, and namespaces, where there are any, give a
private network and stop changes of mode and time. Without arguments it only tries the namespaces.
It starts for every command, so it imports little.
"""

# ruff: noqa: PTH112, PTH123
import ctypes
import marshal
import os
import struct
import sys

libc = ctypes.CDLL(None, use_errno=True)

MOUNT_SETATTR, CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 442, 444, 445, 446
AF_UNIX, AF_INET, AF_INET6, SOCK_STREAM, SOCK_DGRAM, SOCK_SEQPACKET, TCP = 1, 2, 10, 1, 2, 5, 6

# Landlock's rights on files, as in linux/landlock.h.
EXECUTE, WRITE, READ, LIST, TRUNCATE, IOCTL = 1, 2, 4, 8, 1 << 14, 1 << 15
RIGHTS = {"list": LIST, "read": EXECUTE | READ | LIST, "write": ~0}
RIGHTS_BY_VERSION = {1: 13, 2: 14, 3: 15, 5: 16, 9: 17}  # how many of them each version knows
HAS_TRUNCATE, HAS_TCP, HAS_SCOPES, HAS_UNIX = 3, 4, 6, 9

CALLS = ("socket", "socketpair", "sendto", "sendmsg", "sendmmsg", "kill", "truncate", "add_key", "request", "keyctl")
MACHINES = {  # the audit code, and the numbers of CALLS
    "x86_64": (0xC000003E, (41, 53, 44, 46, 307, 62, 76, 248, 249, 250)),
    "aarch64": (0xC00000B7, (198, 199, 206, 211, 269, 129, 45, 217, 218, 219)),
}
IO_URING_SETUP = 425
WORD, MSG_FASTOPEN = 0xFFFFFFFF, 0x20000000

Test = tuple[int, int, int, bool]  # whether argument & mask == value
Refusal = tuple[int, list[Test]]  # a system call is refused when all its tests hold


def call(function: str, *arguments: int | bytes | None) -> int:
    words = [ctypes.c_long(each) if isinstance(each, int) else each for each in arguments]
    if (result := int(getattr(libc, function)(*words))) < 0:
        raise OSError(f"{function}: {os.strerror(ctypes.get_errno())}")
    return result


def enter_namespaces(writable: list[str], shared_memory: str | None) -> None:
    user, group = os.geteuid(), os.getegid()
    call("unshare", 0x10000000 | 0x40000000 | 0x08000000 | 0x20000)  # user, network, IPC, mounts
    for name, text in {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}.items():
        with open(f"/proc/self/{name}", "w") as file:
            file.write(text)
    call("ioctl", call("socket", AF_INET, SOCK_DGRAM | os.O_CLOEXEC, 0), 0x8914, struct.pack("16sH22x", b"lo", 1))  # up
    mounts = {path: path for path in writable} | ({"/dev/shm": shared_memory} if shared_memory else {})
    for target, source in mounts.items():
        call("mount", os.fsencode(source), os.fsencode(target), None, 0x1000, None)  # bind
    call("syscall", MOUNT_SETATTR, -1, b"/", 0x8000, struct.pack("4Q", 1, 0, 0, 0), 32)  # all read-only
    for target in mounts:
        call("syscall", MOUNT_SETATTR, -1, os.fsencode(target), 0, struct.pack("4Q", 0, 1, 0, 0), 32)


def apply_landlock(version: int, rules: list[tuple[str, str]], ports: list[int] | None) -> None:
    """`ports` are the only ones to bind and connect to; None leaves TCP alone."""
    known = (1 << max(count for since, count in RIGHTS_BY_VERSION.items() if since <= version)) - 1
    handled = struct.pack("3Q", known, 0 if ports is None else 3, 3 if version >= HAS_SCOPES else 0)
    ruleset = call("syscall", CREATE_RULESET, handled, len(handled), 0)
    for path, right in rules:
        target = os.open(path, os.O_PATH)
        fitting = known if os.path.isdir(path) else known & (EXECUTE | WRITE | READ | TRUNCATE | IOCTL)
        call("syscall", ADD_RULE, ruleset, 1, struct.pack("=Qi", RIGHTS[right] & fitting, target), 0)
        os.close(target)
    for port in ports or ():
        call("syscall", ADD_RULE, ruleset, 2, struct.pack("2Q", 3, port), 0)
    call("syscall", RESTRICT_SELF, ruleset, 0)


def refusals(number: dict[str, int], version: int, private: bool, tcp: bool) -> list[Refusal]:
    """What this version of Landlock would let through."""
    families = [AF_UNIX] * (version >= HAS_UNIX) + [AF_INET, AF_INET6] * (private or tcp)
    refused: list[Refusal] = [(number[name], []) for name in ("add_key", "request", "keyctl")]
    refused += [(IO_URING_SETUP, []), (number["socket"], [(0, WORD, family, False) for family in families])]
    if not private:
        internet = (0, WORD, AF_UNIX, False)
        refused.append((number["socket"], [internet, (1, 0xF, SOCK_STREAM, False)]))
        refused.append((number["socket"], [internet, (2, WORD, 0, False), (2, WORD, TCP, False)]))
        for name, flags in {"sendto": 3, "sendmsg": 2, "sendmmsg": 3}.items():  # these connect without `connect`
            refused.append((number[name], [(flags, MSG_FASTOPEN, 0, False)]))
    if version < HAS_UNIX:  # one of a pair of datagram sockets can still send to any path
        refused.append((number["socketpair"], [(1, 0xF, SOCK_STREAM, False), (1, 0xF, SOCK_SEQPACKET, False)]))
    if version < HAS_SCOPES:
        refused.append((number["kill"], [(0, WORD, WORD, True)]))  # to every process of the user
    if version < HAS_TRUNCATE:
        refused.append((number["truncate"], []))
    return refused


def apply_seccomp(audit: int, refused: list[Refusal]) -> None:
    load, mask, if_equal, if_above, give = 0x20, 0x54, 0x15, 0x35, 0x06
    deny, allow = (give, 0, 0, 0x50000 | 13), (give, 0, 0, 0x7FFF0000)  # 13 is EACCES
    # The same calls have other numbers in the 32-bit interfaces, so those are closed.
    program = [(load, 0, 0, 4), (if_equal, 1, 0, audit), deny, (load, 0, 0, 0), (if_above, 0, 1, 0x40000000), deny]
    for number, tests in refused:
        block = [deny]
        for argument, bits, value, equal in tests:
            jump = (if_equal, 0, len(block), value) if equal else (if_equal, len(block), 0, value)
            block = [(load, 0, 0, 16 + 8 * argument), (mask, 0, 0, bits), jump, *block]
        program += [(load, 0, 0, 0), (if_equal, 0, len(block), number), *block]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in [*program, allow]))
    call("prctl", 22, 2, struct.pack("HP", len(program) + 1, ctypes.addressof(code)), 0, 0)


def main() -> None:
    if len(sys.argv) == 1:
        return enter_namespaces([], None)
    with open(sys.argv[1], "rb") as file:
        policy = marshal.load(file)
    version, machine = libc.syscall(CREATE_RULESET, None, ctypes.c_long(0), 1), os.uname().machine
    if version < 1 or machine not in MACHINES:
        raise OSError("it needs Linux 5.13 or later on x86-64 or ARM64, with Landlock turned on")
    private, port = policy["private"], policy["port"]
    if port and not private and version < HAS_TCP:
        raise OSError("a command that serves on $PORT needs bubblewrap, user namespaces or Linux 6.7")
    if private:
        enter_namespaces([policy["root"], policy["temp"]], policy["temp"] if os.path.isdir("/dev/shm") else None)
        os.chdir(policy["root"])  # onto the new mount
    call("prctl", 38, 1, 0, 0, 0)  # no new privileges
    apply_landlock(version, policy["rules"], [port] if port and not private else None)
    call("capset", struct.pack("Ii", 0x20080522, 0), bytes(24))  # root keeps none of its capabilities
    audit, numbers = MACHINES[machine]
    apply_seccomp(audit, refusals(dict(zip(CALLS, numbers, strict=True)), version, private, bool(port)))
    for number in (13, 25):  # Python ignores SIGPIPE and SIGXFSZ, and the command would too
        libc.signal(number, None)
    os.execv(sys.argv[2], sys.argv[2:])


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
