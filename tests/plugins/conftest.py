import pytest

from runner.plugins.sandboxes.bubblewrap import Bubblewrap
from runner.plugins.sandboxes.landlock import Landlock

SANDBOXES = {"bubblewrap": Bubblewrap(), "landlock": Landlock(), "bare landlock": Landlock(namespaces=False)}


@pytest.fixture(params=SANDBOXES)
def sandbox(request):
    if problem := SANDBOXES[request.param].problem:
        pytest.skip(problem)
    return SANDBOXES[request.param]
