"""No sandbox, for a machine that is itself disposable. The limits and the clean environment still apply."""

from __future__ import annotations

from dataclasses import replace

from runner.plugins.sandboxes.access import Access
from runner.plugins.sandboxes.supervised import Supervised

NOTE = "sandbox=none: model-written code could reach the network and your files, the hidden tests included."


class Unconfined(Supervised):
    name = "none"
    traits = replace(Supervised.traits, notes=(NOTE,))

    def confine(self, access: Access) -> list[str]:
        return []
