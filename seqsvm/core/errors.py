"""The errors that seqsvm raises on purpose, each with a message meant for the user."""

from collections.abc import Iterable
from difflib import get_close_matches


class SeqsvmError(ValueError):
    """Input or settings that cannot be used. The command line prints it and exits with 1."""


class FormatError(SeqsvmError):
    """A file that is missing, damaged, ambiguous or not of the expected kind."""


def unknown_name(what: str, name: object, known: Iterable[object]) -> SeqsvmError:
    """Return the error for a mistyped `what`, with the closest match and the choices."""
    choices = [str(choice) for choice in known]
    close = get_close_matches(str(name), choices, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return SeqsvmError(f"There is no {what} {name!r}.{guess} Choose from {preview(choices, 30)}.")


def preview(items: Iterable[object], limit: int = 5) -> str:
    """Quote the first few `items` for a message, and count the rest."""
    quoted = [repr(str(item)) for item in items]
    rest = f" and {len(quoted) - limit:,} more" if len(quoted) > limit else ""
    return ", ".join(quoted[:limit]) + rest
