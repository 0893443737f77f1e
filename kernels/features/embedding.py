"""The kernel on protein language-model embeddings."""

from pathlib import Path

import numpy as np

from seqsvm.core.errors import SeqsvmError
from seqsvm.kernels.features.base import FeatureKernel
from seqsvm.kernels.features.language_model import network
from seqsvm.kernels.features.network_files import locate
from seqsvm.kernels.sequences import Sequences


class Embedding(FeatureKernel):
    """An RBF kernel on ESM-2 embeddings (Lin et al., 2023). It needs the `embeddings` extra.

    A protein's embedding is the mean, over its residues, of the network's last layer. One that is
    too long for the network is read in equal windows. A saved model keeps the embeddings of its
    support sequences but not the network, which it fetches again at the same revision.

    Parameters
    ----------
    model : str, default="facebook/esm2_t6_8M_UR50D"
        A name on the Hugging Face hub, or a folder, with an ESM network's `config.json`,
        `vocab.txt` and weights in the safetensors format. No code is ever loaded from it.
    revision : str, optional
        The branch, tag or commit on the hub. By default, the newest.
    gamma : float or "scale", default="scale"
        As in `RBF`: "scale" is 1 / (the number of features x their variance in training).
    normalize : bool, default=True
        Changes nothing, since K(x, x) is 1.
    alphabet : {"auto", "protein"}, default="auto"

    Attributes
    ----------
    model_ : str
        The name on the hub, or the folder's absolute path.
    revision_ : str
        The commit on the hub, or a digest of the folder's files. Other weights are refused.
    """

    def __init__(
        self,
        model: str = "facebook/esm2_t6_8M_UR50D",
        *,
        revision: str | None = None,
        gamma: float | str = "scale",
        normalize: bool = True,
        alphabet: str = "auto",
    ) -> None:
        self.model = model
        self.revision = revision
        self.gamma = gamma
        self.normalize = normalize
        self.alphabet = alphabet

    def _check_parameters(self) -> None:
        if self.alphabet_ != "protein":
            raise SeqsvmError(
                f"The embedding kernel reads proteins, but the alphabet is {self.alphabet_}. "
                'Choose another kernel, or pass alphabet="protein" if these are peptides.'
            )
        found = locate(str(self.model), self.revision)
        self.model_, self.revision_ = found.name, found.revision

    def _features(self, X: Sequences) -> np.ndarray:
        return X.derive(f"embedding {self.revision_}", lambda: self._embed(X)).astype(float)

    def _embed(self, X: Sequences) -> np.ndarray:
        encoded = X.encode("protein")
        name = str(self.model) if Path(self.model).is_dir() else self.model_
        found = locate(name, self.revision_)
        if found.revision != self.revision_:
            raise SeqsvmError(
                f"The network in {found.name!r} is not the one that this kernel was fitted with. "
                "Restore its files, or train again."
            )
        return network(found).embed(encoded)
