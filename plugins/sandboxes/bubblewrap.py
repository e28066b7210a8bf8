"""bubblewrap: the command gets its own files, processes and network, and sees nothing else."""

from __future__ import annotations

import shutil

from runner.plugins.sandboxes.access import Access
from runner.plugins.sandboxes.supervised import Supervised

ISOLATE = ("--unshare-all", "--unshare-user", "--die-with-parent", "--cap-drop", "ALL")


class Bubblewrap(Supervised):
    name = "bubblewrap"

    def confine(self, access: Access) -> list[str]:
        if not (program := shutil.which("bwrap")):
            raise OSError("bwrap is not installed")
        words: list[object] = [program, *ISOLATE, "--proc", "/proc", "--dev", "/dev"]
        words += ["--bind", access.temp, "/tmp", "--bind", access.temp, "/dev/shm"]
        sealed: list[object] = ["/proc", "/dev", "/"]
        for path, right in access.rights.items():
            if right == access.inherited(path):
                continue
            if right != "hide":
                words += ["--bind" if right == "write" else "--ro-bind", path, path]
            elif path.is_dir():
                words += ["--tmpfs", path]
                sealed.append(path)
            else:
                words += ["--ro-bind", "/dev/null", path]
        for link, real in access.links.items():
            if access.inherited(link) == "hide" and not any(parent in access.links for parent in link.parents):
                words += ["--symlink", real, link]
        for folder in sealed:  # last, since mount points are made in them
            words += ["--remount-ro", folder]
        return [*map(str, words), "--chdir", str(access.root), "--"]
