import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a new file, exactly as given, and return its path."""

    def write(content, name="input.txt"):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def notes(caplog):
    """The notes and warnings for the user so far."""
    caplog.set_level("INFO", "seqsvm")
    return caplog
