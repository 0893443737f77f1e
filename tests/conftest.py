import signal
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session", autouse=True)
def _hear_ctrl_c():
    """A shell's background jobs ignore it, and so would the commands that the tests start."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def examples():
    """The example data that ships with the project."""
    return ROOT / "data"


@pytest.fixture(scope="session")
def public_data():
    """The public data sets that may not be bundled. Tests that need them skip without them."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside this clone")
    return folder
