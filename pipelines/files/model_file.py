"""The model file: a ZIP archive of `model.json` and NumPy arrays. Loading runs no code from it."""

import io
import json
import math
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from typing import Any

import numpy as np

from seqsvm.core.errors import FormatError, SeqsvmError
from seqsvm.pipelines.files.model_state import ARRAY_KINDS, decode, encode, is_saveable
from seqsvm.pipelines.files.output import atomic_write
from seqsvm.pipelines.files.text import FilePath, byte_blocks, name_of

FORMAT = "seqsvm model"
FORMAT_VERSION = 1
_DOCUMENT, _CHECKSUMS = "model.json", "checksums.json"
_MAX_EXPANSION = 20  # `save` compresses nothing, but an archiver that repacks the file may


def save(model: Any, path: FilePath, metadata: Mapping[str, Any] | None = None) -> None:
    """Write a seqsvm estimator or kernel to `path`, leaving an earlier file whole on failure.

    `metadata` is any JSON, such as what the model was trained on. The same model always gives the
    same bytes. A callable kernel or another library's estimator is refused, by name.
    """
    from importlib.metadata import distributions

    name = type(model).__name__
    if not is_saveable(model):
        raise SeqsvmError(f"{name} is not one of seqsvm's models or kernels. Pickle it instead.")
    arrays: dict[str, np.ndarray] = {}

    def store(array: np.ndarray) -> str:
        arrays[member := f"arrays/{len(arrays)}.npy"] = array
        return member

    document = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "seqsvm_version": next((d.version for d in distributions(name="seqsvm")), "unknown"),
        "metadata": dict(metadata or {}),
        "model": encode(model, store, name),
    }
    content = io.BytesIO()  # a ZIP writer seeks, which a compressed output cannot
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), json.dumps(document))  # ZipInfo: no date
        for member, array in arrays.items():
            with archive.open(zipfile.ZipInfo(member), "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, array, (1, 0), False)
        archive.writestr(zipfile.ZipInfo(_CHECKSUMS), json.dumps(_checksums(archive)))
    with atomic_write(path, binary=True) as file:
        file.write(content.getbuffer())


def load(path: FilePath) -> Any:
    """Read the model that `save` wrote to `path`."""
    return load_with_metadata(path)[0]


def load_with_metadata(path: FilePath) -> tuple[Any, dict[str, Any]]:
    """Return the model, and the file's `format_version`, `seqsvm_version` and `metadata`."""
    with _opened(path) as (archive, document):
        unread = set(archive.namelist())

        def fetch(member: str) -> np.ndarray:
            unread.remove(member)  # once each, so that a small file cannot fill the memory
            return _parse_array(_read(archive, member))

        model = decode(document["model"], fetch)
        if not is_saveable(model):
            raise FormatError("it holds no model")
        # Compiled code trusts a model's arrays to fit together, which an edit may have undone.
        if json.load(_read(archive, _CHECKSUMS)) != _checksums(archive):
            raise FormatError("it was changed after it was saved")
        about = {key: document[key] for key in ("format_version", "seqsvm_version", "metadata")}
        return model, about


def _checksums(archive: zipfile.ZipFile) -> dict[str, int]:
    """Return the CRC-32 of each member that `save` writes before the list of them."""
    ours = [m for m in archive.filelist if re.fullmatch(r"model\.json|arrays/\d+\.npy", m.filename)]
    return {member.filename: member.CRC for member in ours}


@contextmanager
def _opened(path: FilePath) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """Yield the archive and its document, and blame the file for whatever goes wrong inside."""
    blocks = byte_blocks(path)
    if not (head := next(blocks)).startswith(b"PK"):
        raise FormatError(f"{name_of(path)} is not a seqsvm model file.")
    content = io.BytesIO()
    content.writelines(chain([head], blocks))
    limit = _MAX_EXPANSION * content.tell()
    try:
        with zipfile.ZipFile(content) as archive:
            if sum(member.file_size for member in archive.filelist) > limit:
                raise FormatError("it declares a false size")
            yield archive, _parse_document(archive)
    except FormatError as error:
        raise FormatError(f"{name_of(path)} cannot be loaded: {error}.") from None
    except ImportError:
        raise
    except Exception as error:
        raise FormatError(
            f"{name_of(path)} is a damaged model file ({type(error).__name__}: {error!s:.200}). "
            "Copy it again, or train the model anew."
        ) from None


def _parse_document(archive: zipfile.ZipFile) -> dict[str, Any]:
    document = json.load(_read(archive, _DOCUMENT)) if _DOCUMENT in archive.namelist() else {}
    if document.get("format") != FORMAT:
        raise FormatError("it is not a seqsvm model file")
    if document["format_version"] > FORMAT_VERSION:
        raise FormatError(
            f"it has format version {document['format_version']}, from a newer seqsvm than this "
            f"one, which reads up to version {FORMAT_VERSION}. Upgrade seqsvm"
        )
    return document


def _read(archive: zipfile.ZipFile, name: str) -> io.BytesIO:
    member = archive.getinfo(name)
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FormatError(f"{name} is compressed by a method that has no bound on size")
    with archive.open(member) as stream:
        shutil.copyfileobj(stream, content := io.BytesIO())  # which checks the CRC
    content.seek(0)
    return content


def _parse_array(stream: io.BytesIO) -> np.ndarray:
    """Read .npy bytes. NumPy's own reader would allocate whatever size the header claims."""
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.kind not in ARRAY_KINDS:
        raise FormatError(f"it holds an array of a kind that no model has, {dtype}")
    data = stream.getbuffer()[stream.tell() :]
    if math.prod(shape) * dtype.itemsize != len(data):
        raise FormatError(f"an array declares a false size, {shape}")
    flat = np.frombuffer(data, dtype)
    return flat.reshape(shape, order="F" if fortran_order else "C")  # BLAS rounds by the order
