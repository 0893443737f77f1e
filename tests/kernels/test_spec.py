import subprocess
import sys

import pytest

from seqsvm import kernels
from seqsvm.kernels import Composition, Embedding, LocalAlignment, Mismatch, Spectrum, parse_kernel
from seqsvm.kernels.sequence_kernel import SequenceKernel
from seqsvm.kernels.spec import describe_kernel

a, b, c = Spectrum(), Mismatch(), Composition()

CANONICAL = {
    "spectrum:k=4": Spectrum(k=4),
    "local-alignment:beta=0.2,matrix=NUC.4.4": LocalAlignment(beta=0.2, matrix="NUC.4.4"),
    "local-alignment+0.3*composition": LocalAlignment() + 0.3 * c,
    "mismatch:m=2,reverse_complement=true": Mismatch(m=2, reverse_complement=True),
    "spectrum+mismatch*composition": a + b * c,
    "(spectrum+mismatch)*composition": (a + b) * c,
    "2*(spectrum+mismatch)": 2 * (a + b),
    "composition:gamma=1e+20+spectrum": Composition(gamma=1e20) + a,
    "embedding:model=org/esm-2,revision=123e4": Embedding("org/esm-2", revision="123e4"),
    'embedding:model="my nets/a+b"': Embedding("my nets/a+b"),
}


@pytest.mark.parametrize(("spec", "kernel"), CANONICAL.items(), ids=list(CANONICAL))
def test_reads_and_writes_the_same_text(spec, kernel):
    assert repr(parse_kernel(spec)) == repr(kernel)
    assert describe_kernel(kernel) == spec


@pytest.mark.parametrize(
    ("spec", "canonical"),
    [
        (" Spectrum : k = 4 , reverse-complement = True ", "spectrum:k=4,reverse_complement=true"),
        ("LocalAlignment * .5", "0.5*local-alignment"),
        ("((gapped_kmer:length=10))", "gapped-kmer"),
        ("spectrum:k=2+2*spectrum:k=4", "spectrum:k=2+2*spectrum:k=4"),
    ],
)
def test_other_spellings(spec, canonical):
    assert describe_kernel(parse_kernel(spec)) == canonical


def test_every_public_sequence_kernel_has_a_name():
    public = [getattr(kernels, name) for name in kernels.__all__]
    classes = [k for k in public if isinstance(k, type) and issubclass(k, SequenceKernel)]
    assert len(classes) == 11
    for kernel in classes:
        assert type(parse_kernel(describe_kernel(kernel()))) is kernel


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("spectrm", "Did you mean 'spectrum'"),
        ("local-alignment:bta=1", "Did you mean 'beta'"),
        ("", "expected a kernel's name"),
        ("spectrum+", "found nothing more"),
        ("spectrum+1", "a kernel after the weight"),
        ("-1*spectrum", "weight of 0 or more"),
        ("(spectrum", r"expected '\)'"),
        ("spectrum:k", "expected '='"),
        ("spectrum:k=", "a value for k"),
        ("spectrum:k=1,k=2", "sets k twice"),
        ("spectrum(k=3)", "as in spectrum:k=3"),
        ("spectrum mismatch", "found 'mismatch'"),
        ("(" * 2000, "over 100"),
    ],
    ids=lambda text: text[:20],
)
def test_says_what_is_wrong(spec, message):
    with pytest.raises(ValueError, match=message):
        parse_kernel(spec)


def test_imports_only_the_kernels_named():
    code = (
        "import sys, seqsvm; seqsvm.kernels.parse_kernel('embedding');"
        "print([m for m in ('torch', 'transformers', 'seqsvm.kernels.kmers') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
