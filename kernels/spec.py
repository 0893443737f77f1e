"""Kernels as text, such as `local-alignment:beta=0.2 + 0.3*composition`.

The grammar, in which spaces between the parts are free:

    sum     = product ("+" product)*
    product = factor ("*" factor)*
    factor  = weight | "(" sum ")" | name [":" key "=" value ("," key "=" value)*]
"""

import re
from contextlib import suppress
from functools import reduce
from importlib import import_module
from numbers import Real
from operator import add, mul
from typing import Any

from seqsvm.core.errors import SeqsvmError, unknown_name
from seqsvm.kernels.base import Kernel
from seqsvm.kernels.combination import Product, Scaled, Sum

CLASS_NAMES = {
    "spectrum": "Spectrum",
    "mismatch": "Mismatch",
    "gapped-kmer": "GappedKmer",
    "smith-waterman": "SmithWaterman",
    "local-alignment": "LocalAlignment",
    "waterman-eggert": "WatermanEggert",
    "edit-distance": "EditDistance",
    "subsequence": "Subsequence",
    "weighted-degree": "WeightedDegree",
    "composition": "Composition",
    "embedding": "Embedding",
}

_NAME = r"[A-Za-z][\w-]*"
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
_BARE = r"""[^\s,+*()"']"""
_VALUE = rf""""[^"]*"|'[^']*'|{_NUMBER}(?!{_BARE})|{_BARE}+"""
_CONSTANTS = {"true": True, "false": False, "none": None}
_ALWAYS_TEXT = {"model", "revision"}  # a commit such as 1e40123 is no number
_DEEPEST = 100  # operators and brackets, well within Python's limit on recursion


def parse_kernel(spec: str) -> Kernel:
    """Return the sequence kernel that `spec` describes. Nothing in it is run as code.

    Examples
    --------
    >>> parse_kernel("spectrum:k=4,normalize=false + 0.3*composition")
    Spectrum(k=4, normalize=False) + 0.3 * Composition()
    """
    if len(re.findall(r"[+*(]", spec)) > _DEEPEST:
        raise SeqsvmError(f"The kernel {spec!r:.60} has over {_DEEPEST} operators and brackets.")
    parser = _Parser(spec)
    kernel = parser.sum()
    parser.expect(r"\Z", "'+', '*' or the end (parameters are written as in spectrum:k=3)")
    return kernel


def describe_kernel(kernel: Any) -> str:
    """Return the text from which `parse_kernel` makes `kernel`, leaving out defaults.

    A kernel that has no such text, as one on vectors, is shown as Python shows it.
    """
    if isinstance(kernel, Sum):
        return f"{describe_kernel(kernel.left)}+{describe_kernel(kernel.right)}"
    if isinstance(kernel, Product):
        return f"{_describe_factor(kernel.left)}*{_describe_factor(kernel.right)}"
    if isinstance(kernel, Scaled):
        return f"{_write_value(kernel.weight)}*{_describe_factor(kernel.kernel)}"
    name = {known: name for name, known in CLASS_NAMES.items()}.get(type(kernel).__name__)
    if name is None:
        return str(kernel)
    defaults = type(kernel)().get_params()
    settings = ",".join(
        f"{key}={_write_value(value)}"
        for key, value in kernel.get_params().items()
        if _write_value(value) != _write_value(defaults[key])
    )
    return f"{name}:{settings}" if settings else name


class _Parser:
    """Recursive descent, with a method for each rule of the grammar."""

    def __init__(self, spec: str) -> None:
        self._spec = spec
        self._rest = spec.strip()

    def sum(self) -> Kernel:
        terms = [self.product()]
        while self.accept(r"\+"):
            terms.append(self.product())
        return reduce(add, terms)

    def product(self) -> Kernel:
        factors = [self.factor()]
        while self.accept(r"\*"):
            factors.append(self.factor())
        if not any(isinstance(factor, Kernel) for factor in factors):
            raise self._error("'*' and a kernel after the weight")
        return reduce(mul, factors)

    def factor(self) -> Any:
        if weight := self.accept(_NUMBER):
            return float(weight)
        if self.accept(r"\("):
            inner = self.sum()
            self.expect(r"\)", "')'")
            return inner
        kernel = _kernel_named(self.expect(_NAME, "a kernel's name or a weight of 0 or more"))
        return kernel.set_params(**self._settings(kernel)) if self.accept(":") else kernel

    def accept(self, pattern: str) -> str | None:
        """Step over `pattern` and return the text that it matched, if it comes next."""
        match = re.match(pattern, self._rest)
        if match is None:
            return None
        self._rest = self._rest[match.end() :].lstrip()
        return match[0]

    def expect(self, pattern: str, what: str) -> str:
        """Step over `pattern`, which must come next and which users know as `what`."""
        text = self.accept(pattern)
        if text is None:
            raise self._error(what)
        return text

    def _settings(self, kernel: Kernel) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        while not settings or self.accept(","):
            key = self.expect(_NAME, "a parameter's name").replace("-", "_")
            if key not in kernel.get_params():
                raise unknown_name(f"{describe_kernel(kernel)} parameter", key, kernel.get_params())
            if key in settings:
                raise SeqsvmError(f"The kernel {self._spec!r} sets {key} twice.")
            self.expect("=", f"'=' and a value for {key}")
            settings[key] = _read_value(key, self.expect(_VALUE, f"a value for {key}"))
        return settings

    def _error(self, expected: str) -> SeqsvmError:
        found = repr(self._rest) if self._rest else "nothing more"
        return SeqsvmError(
            f"Cannot read the kernel {self._spec!r}: expected {expected}, but found {found}."
        )


def _kernel_named(name: str) -> Kernel:
    by_letters = {known.lower(): known for known in CLASS_NAMES.values()}
    class_name = by_letters.get(re.sub("[-_]", "", name.lower()))
    if class_name is None:
        raise unknown_name("kernel", name, CLASS_NAMES)
    return getattr(import_module("seqsvm.kernels"), class_name)()  # which imports only that one


def _read_value(key: str, text: str) -> Any:
    if text[0] in "\"'":
        return text[1:-1]
    if key in _ALWAYS_TEXT:
        return text
    for convert in (int, float):
        with suppress(ValueError):
            return convert(text)
    return _CONSTANTS.get(text.lower(), text)


def _write_value(value: Any) -> str:
    if getattr(value, "ndim", 0):
        return "custom"  # a substitution matrix does not know its name
    text = str(value)
    if isinstance(value, Real) and not isinstance(value, bool):
        return text.removesuffix(".0")
    if text.lower() in _CONSTANTS and not isinstance(value, str):
        return text.lower()
    quote = "'" if '"' in text else '"'
    return text if re.fullmatch(f"{_BARE}+", text) else f"{quote}{text}{quote}"


def _describe_factor(kernel: Kernel) -> str:
    return f"({describe_kernel(kernel)})" if isinstance(kernel, Sum) else describe_kernel(kernel)
