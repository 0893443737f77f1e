"""Finding, loading and running an ESM network. PyTorch is imported only when one has to run."""

import hashlib
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from importlib import import_module
from importlib.util import find_spec
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from seqsvm.core.errors import FormatError, SeqsvmError, preview
from seqsvm.core.parallel import run
from seqsvm.kernels.alphabets import PROTEIN, Encoded

_FILES = ["config.json", "vocab.txt", "*.safetensors", "*.safetensors.index.json"]  # data only
_BATCH_TOKENS = 512  # few enough for a layer's activations to stay in cache
_REMEMBERED_BYTES = 2**27

_lock = threading.Lock()  # the settings of PyTorch and transformers are process-wide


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


class Network:
    """An ESM network, which remembers its latest embeddings for other folds and other kernels."""

    def __init__(self, source: Source) -> None:
        self._remembered: dict[bytes, np.ndarray] = {}
        with _lock:
            self._layers, vocabulary = _load(source)
        _multiply_with_numpy(self._layers)
        self._tokens = np.array([vocabulary.get(c, vocabulary["<unk>"]) for c in PROTEIN.letters])
        self._marks = [vocabulary[mark] for mark in ("<cls>", "<eos>", "<pad>")]
        self._width = self._layers.config.hidden_size
        self._longest = self._layers.config.max_position_embeddings - 4  # 1,022 in ESM-2

    def embed(self, X: Encoded) -> np.ndarray:
        """Return each protein's mean embedding, in float32, or zeros if it has no residues."""
        proteins = [X.codes[start:stop].tobytes() for start, stop in pairwise(X.offsets)]
        with _lock:
            known = self._remembered
            new = [protein for protein in dict.fromkeys(proteins) if protein not in known]
            known.update(zip(new, map(np.copy, self._means(new)), strict=True))
            embeddings = np.array([known[protein] for protein in proteins], np.float32)
            surplus = len(known) - _REMEMBERED_BYTES // (4 * self._width)
            for protein in list(islice(known, max(surplus, 0))):
                del known[protein]
        return embeddings.reshape(len(proteins), self._width)

    def _means(self, proteins: list[bytes]) -> np.ndarray:
        windows = [
            (owner, window)
            for owner, protein in enumerate(proteins)
            if protein
            for window in np.array_split(
                np.frombuffer(protein, np.uint8), -(-len(protein) // self._longest)
            )
        ]
        windows.sort(key=lambda item: -len(item[1]))  # so that a batch needs little padding
        batches = list(_batches([window for _, window in windows]))
        costs = [sum(map(len, batch)) for batch in batches]
        with _single_threaded_torch():
            sums = run(self._sums, batches, label="Embedding", costs=costs)
        means = np.zeros((len(proteins), self._width), np.float32)
        for (owner, _), total in zip(windows, chain.from_iterable(sums), strict=True):
            means[owner] += total / len(proteins[owner])
        return means

    def _sums(self, batch: list[np.ndarray]) -> list[np.ndarray]:
        """Return the sum of the last layer over the residues of each window, longest first."""
        import torch

        begin, end, padding = self._marks
        tokens = np.full((len(batch), len(batch[0]) + 2), padding)
        for row, window in zip(tokens, batch, strict=True):
            row[: len(window) + 2] = np.r_[begin, self._tokens[window], end]
        with torch.inference_mode():
            mask = torch.from_numpy(tokens != padding).long()
            states = self._layers(torch.from_numpy(tokens), mask).last_hidden_state.numpy()
        return [
            state[1 : len(window) + 1].sum(axis=0, dtype=float)
            for state, window in zip(states, batch, strict=True)
        ]


@lru_cache(maxsize=2)
def network(source: Source) -> Network:
    """Return the network in `source`, loaded once."""
    return Network(source)


def _load(source: Source) -> tuple[Any, dict[str, int]]:
    """Return the layers and the number of each token. The classes are fixed, so no code loads."""
    _import_namesake()
    from transformers import EsmConfig, EsmModel

    try:
        settings = EsmConfig.from_json_file(source.folder / "config.json")
        if settings.model_type != "esm":
            raise ValueError(f"It is of the type {settings.model_type!r}.")
        tokens = (source.folder / "vocab.txt").read_text("utf-8").split()
        with _quiet():
            layers, report = EsmModel.from_pretrained(
                source.folder,
                config=settings,
                add_pooling_layer=False,
                attn_implementation="sdpa",  # a configuration could name one to download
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


def _multiply_with_numpy(layers: Any) -> None:
    """Give the dense layers to NumPy's BLAS, as PyTorch's MKL can be slow on AMD processors."""
    import torch

    def forward(weights: np.ndarray, bias: np.ndarray, inputs: Any) -> Any:
        outputs = inputs.numpy().reshape(-1, len(weights)) @ weights
        outputs += bias
        return torch.from_numpy(outputs.reshape(*inputs.shape[:-1], -1))

    for layer in layers.modules():
        if isinstance(layer, torch.nn.Linear):
            weights, bias = layer.weight.detach().numpy(), layer.bias.detach().numpy()
            layer.forward = partial(forward, weights.T, bias)


def _batches(windows: list[np.ndarray]) -> Iterator[list[np.ndarray]]:
    start = 0
    while start < len(windows):
        stop = start + max(1, _BATCH_TOKENS // len(windows[start]))
        yield windows[start:stop]
        start = stop


def _import_namesake() -> None:
    """Import the package `kernels` for transformers, past the folder of that name in a clone."""
    clone, path = Path(__file__).resolve().parent.parent, sys.path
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


@contextmanager
def _single_threaded_torch() -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
