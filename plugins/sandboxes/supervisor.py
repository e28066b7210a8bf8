"""A script that runs one command, holds its whole process tree to the limits, and leaves no process behind.

It stands outside the sandbox and outlives a runner that is killed. It starts for every command, so it imports little.
Its argument is a file with the job. Input, or the end of it, stops the command; the report goes to stderr.
"""

# ruff: noqa: PTH123, PTH208
import _thread
import ctypes
import marshal
import os
import resource
import select
import sys
import time

LINUX = sys.platform == "linux"
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
SIGKILL, SIGPIPE, SIGXFSZ = 9, 13, 25
STARTED = 3  # the descriptor on which the command says that its sandbox was set up
TICK = 0.05
PATIENCE = 10  # on a busy machine, a command gets up to this many times its timeout by the wall clock

libc = ctypes.CDLL(None)


class Tree:
    """The command's processes. On Linux orphans become our children, so none can leave it."""

    def __init__(self, leader: int) -> None:
        self.leader = leader
        self.strangers: set[int] = set()
        self.delays: dict[int, int] = {}

    def members(self) -> dict[int, int]:
        """The resident bytes of each."""
        table = self._from_proc() if LINUX else self._from_ps()
        found = {os.getpid()}
        while more := {pid for pid, (parent, _) in table.items() if parent in found} - found:
            found |= more
        # A process whose parent ended while we read is looked at again next time.
        while more := {pid for pid, row in table.items() if row[0] in self.strangers or not row[0]} - found:
            self.strangers |= more
            table = {pid: row for pid, row in table.items() if pid not in more}
        return {pid: table[pid][1] for pid in found - {os.getpid()}}

    def _from_proc(self) -> dict[int, tuple[int, int]]:
        pids = {int(name) for name in os.listdir("/proc") if name.isdigit()}
        self.strangers &= pids
        rows = {pid: read(f"/proc/{pid}/stat").rpartition(b")")[2].split() for pid in pids - self.strangers}
        return {pid: (int(row[1]), int(row[21]) * resource.getpagesize()) for pid, row in rows.items() if row}

    def _from_ps(self) -> dict[int, tuple[int, int]]:
        with os.popen("/bin/ps -axo pid=,ppid=,pgid=,rss=") as listing:
            rows = [map(int, line.split()) for line in listing]
        return {
            pid: (os.getpid() if group == self.leader else parent, kilobytes * 1024)
            for pid, parent, group, kilobytes in rows
            if group != os.getpid()
        }

    def starved(self, pids: list[int]) -> float:
        """The longest that any of them has waited for a processor since the last call, in seconds."""
        before = self.delays
        self.delays = {pid: int(row[1]) for pid in pids if (row := read(f"/proc/{pid}/schedstat").split())}
        return max([0, *(delay - before.get(pid, 0) for pid, delay in self.delays.items())]) / 1e9

    def end(self) -> None:
        kill(-self.leader)
        while reap() or not LINUX:
            for pid in self.members():
                kill(pid)
            if not LINUX:
                return
            time.sleep(0.001)


def read(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError:
        return b""


def kill(pid: int) -> None:
    libc.kill(pid, SIGKILL)  # it may have ended already


exits: dict[int, int] = {}


def reap() -> bool:
    """Collect the children that have ended, and say whether any is left."""
    try:
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            exits.setdefault(ended[0], os.waitstatus_to_exitcode(ended[1]))
    except ChildProcessError:
        return False
    return True


def size(folders: list[str]) -> int:
    total, folders = 0, list(folders)
    while folders:
        try:
            with os.scandir(folders.pop()) as entries:
                for entry in entries:
                    total += max(4096, entry.stat(follow_symlinks=False).st_size)
                    if entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
        except OSError:  # the command is changing it
            continue
    return total


def become(argv: list[str], variables: dict[str, str], root: str, stdin: int, memory: int, disk: int) -> None:
    os.setsid()
    os.chdir(root)
    os.dup2(stdin, 0)
    caps = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: disk}
    if LINUX:
        libc.prctl(PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0)
        caps[resource.RLIMIT_DATA] = memory  # not the address space, of which Node, Go and Java reserve gigabytes
    for kind, most in caps.items():
        hard = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (most if hard == resource.RLIM_INFINITY else min(most, hard),) * 2)
    for number in (SIGPIPE, SIGXFSZ):  # Python ignores these, and its children would too
        libc.signal(number, None)
    os.execve(argv[0], argv, variables)


def feed(pipe: int, data: bytes) -> None:
    """Input is a pipe, which can be read only once. A file could be opened again through /proc, by any child."""
    try:
        with open(pipe, "wb") as sink:
            sink.write(data)
    except BrokenPipeError:  # the command did not want it all
        return


def watch(tree: Tree, timeout: float, memory: int, processes: int, disk: int, writable: list[str]) -> str | None:
    """Wait for the command to end. Return the limit that it passed, if any."""
    runner, start, excused, next_walk, pause = os.getppid(), time.monotonic(), 0.0, 0.0, 0.002
    while reap() and tree.leader not in exits:
        if select.select([0], [], [], pause)[0] or os.getppid() != runner:
            return "stopped"
        elapsed = time.monotonic() - start
        pause = min(TICK, max(pause, elapsed / 10))
        if elapsed < TICK:
            continue
        members = tree.members()
        excused += tree.starved(list(members))
        if len(members) > processes:
            return "processes"
        if sum(members.values()) > memory:
            return "memory"
        if elapsed > min(timeout + excused, timeout * PATIENCE):
            return "time"
        if elapsed > next_walk:
            before = time.process_time()
            if size(writable) > disk:
                return "disk"
            next_walk = elapsed + 10 * (time.process_time() - before)
    return None


def main() -> None:
    job = marshal.loads(read(sys.argv[1]))
    if LINUX:
        libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    (started, say_started), (stdin, to_stdin) = os.pipe(), os.pipe()
    if not (leader := os.fork()):
        try:
            os.dup2(1, 2)
            os.dup2(say_started, STARTED)
            become(job["argv"], job["variables"], job["root"], stdin, job["memory"], job["disk"])
        except Exception as error:
            print(error, flush=True)
        os._exit(1)
    os.close(say_started)
    os.close(stdin)
    _thread.start_new_thread(feed, (to_stdin, job["stdin"]))
    tree = Tree(leader)
    try:
        limit = watch(tree, job["timeout"], job["memory"], job["processes"], job["disk"], job["writable"])
    finally:
        tree.end()
    if not limit and size(job["writable"]) > job["disk"]:
        limit = "disk"
    code = exits.get(leader, -SIGKILL)
    try:
        if os.read(started, 1):
            os.write(2, f"ended {code if code >= 0 else 128 - code} {limit or ''}".encode())
    except BrokenPipeError:  # the runner was killed, and cannot clear up
        os.execv("/bin/rm", ["rm", "-rf", job["scratch"]])


if __name__ == "__main__":
    main()
