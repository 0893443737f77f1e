"""Running an ESM network on proteins."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, islice, pairwise
from typing import Any

import numpy as np

from seqsvm.core.parallel import run
from seqsvm.core.runs import batches, offsets_of
from seqsvm.kernels.alphabets import PROTEIN, Encoded
from seqsvm.kernels.features.network_files import Source, load

_BATCH_TOKENS = 768  # enough for BLAS to reach its speed, and few enough to stay in cache
_REMEMBERED_BYTES = 2**27

_lock = threading.Lock()  # PyTorch's number of threads is process-wide


class Network:
    """An ESM network, which remembers its latest embeddings for other folds and other kernels."""

    def __init__(self, source: Source) -> None:
        self._remembered: dict[bytes, np.ndarray] = {}
        self._model, vocabulary = load(source)
        self._tokens = np.array([vocabulary.get(c, vocabulary["<unk>"]) for c in PROTEIN.letters])
        self._marks = vocabulary["<cls>"], vocabulary["<eos>"]
        self._width = self._model.config.hidden_size
        self._longest = self._model.config.max_position_embeddings - 4  # 1,022 in ESM-2
        rates = [value for name, value in self._model.named_buffers() if name.endswith("inv_freq")]
        self._rates = rates[0].numpy() if rates else None  # of rotary positions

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
        offsets = offsets_of(np.array([len(window) for _, window in windows]))
        cut = batches(offsets, _BATCH_TOKENS) if windows else []
        tasks = [[window for _, window in windows[rows]] for rows in cut]
        with _single_threaded_torch():
            sums = run(
                self._sums, tasks, label="Embedding", costs=[sum(map(len, t)) for t in tasks]
            )
        means = np.zeros((len(proteins), self._width), np.float32)
        for (owner, _), total in zip(windows, chain.from_iterable(sums), strict=True):
            means[owner] += total / len(proteins[owner])
        return means

    def _sums(self, windows: list[np.ndarray]) -> list[np.ndarray]:
        """Return the sum of the last layer over the residues of each window.

        This is `EsmModel.forward` with the windows end to end, so that no work goes to padding.
        """
        import torch

        begin, end = self._marks
        tokens = [torch.from_numpy(np.r_[begin, self._tokens[one], end])[None] for one in windows]
        lengths, encoder = [len(window) + 2 for window in windows], self._model.encoder
        turns = self._turns(lengths)
        with torch.inference_mode():
            states = torch.cat([self._model.embeddings(t, torch.ones_like(t))[0] for t in tokens])
            for layer in encoder.layer:
                states += _attend(layer.attention, states, lengths, turns)
                inner = _dense(layer.intermediate.dense, layer.LayerNorm(states))
                states += _dense(layer.output.dense, torch.ops.aten.gelu_(inner))
            last = encoder.emb_layer_norm_after(states).split(lengths)
        return [state[1:-1].numpy().sum(axis=0, dtype=float) for state in last]

    def _turns(self, lengths: list[int]) -> Any:
        """Return the cosines and sines by which each token's position turns queries and keys."""
        import torch

        if self._rates is None:
            return None
        positions = np.concatenate([np.arange(length, dtype=np.float32) for length in lengths])
        angles = torch.from_numpy(np.tile(np.outer(positions, self._rates), 2)[:, None])
        return angles.cos(), angles.sin()


@lru_cache(maxsize=2)
def network(source: Source) -> Network:
    """Return the network in `source`, loaded once."""
    return Network(source)


def _attend(attention: Any, states: Any, lengths: list[int], turns: Any) -> Any:
    import torch

    inputs, own = attention.LayerNorm(states), attention.self
    shape = len(states), own.num_attention_heads, -1
    sides = [_dense(layer, inputs).view(shape) for layer in (own.query, own.key, own.value)]
    for side in sides[:2] if turns else []:
        first, second = side.chunk(2, -1)
        across = torch.cat((-second, first), -1)
        side.mul_(turns[0]).addcmul_(across, turns[1])
    by_window = zip(*(side.transpose(0, 1)[None].split(lengths, 2) for side in sides), strict=True)
    attend = torch.nn.functional.scaled_dot_product_attention
    mixed = torch.cat([attend(*window)[0].transpose(0, 1) for window in by_window])
    return _dense(attention.output.dense, mixed.flatten(1))


def _dense(layer: Any, inputs: Any) -> Any:
    """Apply a dense layer by NumPy's BLAS, as PyTorch's MKL can be slow on AMD processors."""
    import torch

    return torch.from_numpy(inputs.numpy() @ layer.weight.detach().numpy().T).add_(layer.bias)


@contextmanager
def _single_threaded_torch() -> Iterator[None]:
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
