"""Finding and loading an ESM network. PyTorch is imported only when one has to run."""

import hashlib
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from seqsvm.core.errors import FormatError, SeqsvmError, preview

_FILES = ["config.json", "vocab.txt", "*.safetensors", "*.safetensors.index.json"]  # data only

_lock = threading.Lock()  # the settings of transformers are process-wide


class MissingExtraError(SeqsvmError, ImportError):
    """The packages that run a network are not installed."""


@dataclass(frozen=True)
class Source:
    """The files of a network on this machine, and the name and revision that identify them."""

    name: str
    revision: str
    folder: Path


def locate(model: str, revision: str | None) -> Source:
    """Return the folder `model`, or else that repository of the hub, downloaded once."""
    if not (find_spec("torch") and find_spec("transformers")):
        raise MissingExtraError(
            "The embedding kernel needs PyTorch and transformers. "
            'Install them with: pip install "seqsvm[embeddings]"'
        )
    _import_namesake()
    if not Path(model).is_dir():
        return _download(model, revision)
    folder = Path(model).resolve()
    files = sorted(file for pattern in _FILES for file in folder.glob(pattern))
    stamps = tuple((file, file.stat().st_mtime_ns, file.stat().st_size) for file in files)
    return Source(str(folder), _digest(stamps), folder)


@cache
def _download(name: str, revision: str | None) -> Source:
    from huggingface_hub import snapshot_download

    try:
        with _lock, _quiet():
            folder = Path(snapshot_download(name, revision=revision, allow_patterns=_FILES))
    except Exception as error:  # the hub's client raises many kinds, with no common base
        raise SeqsvmError(
            f"The network {name!r} is not a folder, and could not be fetched from the Hugging Face "
            f"hub. Check the name and the connection. ({_first_line(error)})"
        ) from error
    return Source(name, folder.name, folder)  # a snapshot is named after its commit


@cache
def _digest(stamps: tuple[tuple[Path, int, int], ...]) -> str:
    total = hashlib.sha256()
    for path, *_ in stamps:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return f"sha256:{total.hexdigest()}"


def load(source: Source) -> tuple[Any, dict[str, int]]:
    """Return the layers and the number of each token. The classes are fixed, so no code loads."""
    from transformers import EsmConfig, EsmModel

    try:
        settings = EsmConfig.from_json_file(source.folder / "config.json")
        if settings.model_type != "esm":
            raise ValueError(f"It is of the type {settings.model_type!r}.")
        tokens = (source.folder / "vocab.txt").read_text("utf-8").split()
        with _lock, _quiet():
            layers, report = EsmModel.from_pretrained(
                source.folder,
                config=settings,
                add_pooling_layer=False,
                attn_implementation="eager",  # a configuration could name one to download
                use_safetensors=True,
                output_loading_info=True,
            )
        if missing := sorted(key for key in report["missing_keys"] if "contact_head" not in key):
            raise ValueError(f"It lacks the weights {preview(missing, 2)}.")
    except Exception as error:  # each library that reads these files has its own kinds
        raise FormatError(
            f"{source.name!r} is not an ESM network with config.json, vocab.txt and weights in "
            f"the safetensors format. ({_first_line(error)})"
        ) from error
    return layers.float().eval(), {token: number for number, token in enumerate(tokens)}


@cache
def _import_namesake() -> None:
    """Import the package `kernels` for transformers, past the folder of that name in a clone."""
    clone, path = Path(__file__).resolve().parents[2], sys.path
    sys.path = [entry for entry in path if Path(entry).resolve() != clone]
    try:
        with suppress(ImportError):
            import_module("kernels")
    finally:
        sys.path = path


@contextmanager
def _quiet() -> Iterator[None]:
    """Hide the progress bars and loading reports of transformers and the hub's client."""
    from transformers.utils import logging

    with ExitStack() as restore:
        restore.callback(logging.set_verbosity, logging.get_verbosity())
        if logging.is_progress_bar_enabled():
            restore.callback(logging.enable_progress_bar)
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        yield


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
