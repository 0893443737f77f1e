"""`seqsvm inspect`."""

import json
from textwrap import TextWrapper
from typing import Annotated, Any

from typer import Option

from seqsvm.pipelines.cli.options import ModelInput
from seqsvm.pipelines.cli.saved import is_trained, positive_of
from seqsvm.pipelines.files.output import atomic_write


def inspect(
    model_file: ModelInput,
    as_json: Annotated[bool, Option("--json", help="Print one object.")] = False,
) -> None:
    """Say what a model is, and what it was trained on.

    Examples:
      seqsvm inspect families.model
    """
    from seqsvm.pipelines.files.model_file import load_with_metadata

    facts = _facts(*load_with_metadata(model_file))
    with atomic_write(None) as printed:
        printed.write((json.dumps(facts, default=str) if as_json else _as_text(facts)) + "\n")


def _facts(model: Any, about: dict[str, Any]) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "model": type(model).__name__,
        "parameters": " ".join(repr(model).split()),
    }
    if hasattr(model, "classes_"):
        facts |= {"classes": model.classes_.tolist(), "positive": positive_of(model, about)}
    if not is_trained(model):
        facts["trained"] = False
    elif hasattr(model, "describe"):
        facts |= {name.replace(" ", "_"): value for name, value in model.describe().items()}
    facts |= {name: value for name, value in about["metadata"].items() if name not in facts}
    return facts | {name: about[name] for name in ("seqsvm_version", "format_version")}


def _as_text(facts: dict[str, Any]) -> str:
    repeats = {"classes", "training_sequences"} if "n_samples" in facts else set()
    rows = {
        name.removeprefix("n_").replace("_", " "): _in_words(value)
        for name, value in facts.items()
        if value not in (None, []) and name not in repeats
    }
    width = max(map(len, rows))
    layout = TextWrapper(100, subsequent_indent=" " * (width + 2), break_on_hyphens=False)
    return "\n".join(layout.fill(f"{name:{width}}  {text}") for name, text in rows.items())


def _in_words(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} ({_in_words(item)})" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_in_words, value)).replace("., ", ". ")  # notes are sentences
    return f"{value:,}" if type(value) is int else str(value)
