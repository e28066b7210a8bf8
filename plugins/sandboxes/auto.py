"""The first sandbox that works on this machine."""

from __future__ import annotations

import functools
from dataclasses import asdict

from runner import InputError
from runner.plugins.sandboxes.access import Access
from runner.plugins.sandboxes.bubblewrap import Bubblewrap
from runner.plugins.sandboxes.landlock import Landlock
from runner.plugins.sandboxes.seatbelt import Seatbelt
from runner.plugins.sandboxes.supervised import Supervised


class Auto(Supervised):
    def probe(self) -> str:
        return self._chosen.name

    def confine(self, access: Access) -> list[str]:
        return self._chosen.confine(access)

    @functools.cached_property
    def _chosen(self) -> Supervised:
        problems = []
        for kind in (Bubblewrap, Landlock, Seatbelt):
            sandbox = kind(**asdict(self))
            if not sandbox.problem:
                return sandbox
            problems.append(f"  {sandbox.name}: {sandbox.problem}\n")
        raise InputError(
            f"This sweep runs model-written code, and no sandbox works on this machine:\n{''.join(problems)}"
            "Install bubblewrap or, on a disposable machine, give sandbox=none to run that code unconfined."
        )
