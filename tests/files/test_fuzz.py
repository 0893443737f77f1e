"""Whatever is done to a sound file, it is read, or refused with our own error."""

import pytest
from files import fuzzing
from hypothesis import given, settings
from hypothesis import strategies as st

PIECES = [bytes([byte]) for byte in b'\t\n\r ,;"#!^>=:-.09e[]{}\xff'] + [b"", b"NA", b"\n\n", b"//"]
EDITS = st.lists(
    st.tuples(
        st.integers(0, 2999), st.integers(0, 12), st.sampled_from(PIECES) | st.binary(max_size=3)
    ),
    max_size=5,
)


def edited(content, edits):
    for place, length, piece in edits:
        at = place % (len(content) + 1)
        content = content[:at] + piece + content[at + length :]
    return content


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.parametrize(
    ("read", "n_examples"),
    [
        (fuzzing.read_as_sequences, 250),
        (fuzzing.read_as_matrix, 600),
        (fuzzing.read_as_labels, 150),
        (fuzzing.read_as_model, 150),
        (fuzzing.read_as_members, 250),
    ],
)
def test_only_our_own_error_comes_out(folder, read, n_examples):
    @settings(max_examples=n_examples, derandomize=True, deadline=None, database=None)
    @given(st.sampled_from(fuzzing.targets(folder)[read]), EDITS)
    def check(sample, edits):
        fuzzing.attempt(read, edited(sample, edits), folder)

    check()
