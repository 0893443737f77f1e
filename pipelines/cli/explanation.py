"""`seqsvm explain`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from typing import IO, TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from seqsvm.core.checks import check_integer
from seqsvm.core.errors import SeqsvmError
from seqsvm.pipelines.cli.blame import blaming
from seqsvm.pipelines.cli.new_samples import NewSamples
from seqsvm.pipelines.cli.options import ModelInput, TableOutput
from seqsvm.pipelines.cli.saved import Saved
from seqsvm.pipelines.files.output import atomic_write, check_outputs, write_tsv

if TYPE_CHECKING:
    import pandas as pd

    from seqsvm.pipelines.sequences.explanation import Explanation

_TOP, _TOP_PER_SEQUENCE = 10, 3
_ROUNDING = 1e-9


def explain(
    model_file: ModelInput,
    samples: NewSamples,
    path: Annotated[
        str | None,
        Argument(metavar="[INPUT]", help="Sequences or a matrix, or - for standard input."),
    ] = None,
    output: TableOutput = None,
    top: Annotated[
        int | None, Option(metavar="N", help="By default 10, 3 per sequence, or a whole signature.")
    ] = None,
    residues: Annotated[
        bool, Option("--residues", help="Write what each residue adds to the score, as TSV.")
    ] = False,
) -> None:
    """Show what a model goes by, or why it gave each answer.

    Without INPUT, lists a signature's probes, or each class's heaviest k-mers or support sequences.
    With INPUT, lists the probes, or the regions and alignments, that decided each sample.

    Examples:
      seqsvm explain relapse.model --top 20
      seqsvm explain families.model new.fasta
      seqsvm explain sites.model new.fasta --residues -o contributions.tsv
    """
    check_outputs([output], [model_file, path, samples.clinical])
    check_integer("--top", _TOP if top is None else top)
    saved = Saved.open(model_file)
    model = saved.model
    if residues and (saved.of_expression or not path or not model.has_kmers):
        raise SeqsvmError("--residues needs a model with a k-mer kernel, and sequences to explain.")
    with atomic_write(output) as file:
        if not path:
            write_tsv(file, _heaviest(saved, top))
        elif saved.of_expression:
            with blaming(path):
                _write_joined(file, _by_probe(saved, samples.matrix(path, model), top or _TOP))
        else:
            with samples.batches(path, model) as batches, blaming(path):
                each = (model.explain(b.sequences, top or _TOP_PER_SEQUENCE) for b in batches)
                explanations = (_facing(saved, one) for one in chain.from_iterable(each))
                if residues:
                    _write_joined(file, map(_by_residue, explanations))
                else:
                    for one in explanations:
                        file.write(f"{one}\n\n")


def _write_joined(file: IO[str], tables: Iterable[dict[str, Any]]) -> None:
    for number, table in enumerate(tables):
        write_tsv(file, table, header=not number, float_format="%.9g")


def _heaviest(saved: Saved, top: int | None) -> "pd.DataFrame":
    model = saved.model
    if saved.of_expression:
        return _signature(saved)[:top]
    return (model.top_kmers if model.has_kmers else model.top_supports)(top or _TOP)


def _signature(saved: Saved) -> "pd.DataFrame":
    table, classes = saved.model.signature(), saved.model.classes_
    if saved.positive is None:
        return table
    favoured = classes[(table["weight"].to_numpy() > 0).astype(int)]
    return table.assign(weight=saved.sign * table["weight"], favours=favoured)


def _by_probe(saved: Saved, X: "pd.DataFrame", count: int) -> Iterator[dict[str, Any]]:
    """Yield each sample's largest terms, then the sum of the others, then the intercept."""
    model = saved.model
    contributions = saved.sign * model.contributions(X)
    terms, genes = contributions.columns[:-1].to_numpy(), model.probes_["gene"].to_dict()
    rows = zip(contributions.index, contributions.to_numpy(), model.predict(X), strict=True)
    for name, parts, label in rows:
        order = (-abs(parts[:-1])).argsort(kind="stable")
        shown = dict(zip(terms[order[:count]], parts[order[:count]], strict=True))
        if len(terms) > count:
            shown["(others)"] = parts[order[count:]].sum()
        shown["(intercept)"] = parts[-1]
        yield {
            "id": [name] * len(shown),
            "prediction": [label] * len(shown),
            "probe": list(shown),
            "gene": [genes.get(term, "") for term in shown],
            "contribution": list(shown.values()),
            "score_of": [label if saved.positive is None else saved.positive] * len(shown),
        }


def _facing(saved: Saved, one: "Explanation") -> "Explanation":
    """Turn the score and its terms towards the positive class, as `predict` does."""
    if saved.sign > 0:
        return one
    return replace(
        one,
        target=saved.positive,
        score=-one.score,
        intercept=-one.intercept,
        contributions=None if one.contributions is None else -one.contributions,
        rest=-one.rest,
        supports=one.supports.assign(contribution=-one.supports["contribution"]),
    )


def _by_residue(one: "Explanation") -> dict[str, Any]:
    """Return a sequence's terms, which sum to its score."""
    assert one.contributions is not None
    beyond = {"(other kernels)": one.rest} if abs(one.rest) > _ROUNDING else {}
    beyond["(intercept)"] = one.intercept
    length = len(one.sequence) + len(beyond)
    table = {
        "id": [one.id] * length,
        "position": [*range(1, len(one.sequence) + 1), *[""] * len(beyond)],
        "residue": [*one.sequence, *beyond],
        "contribution": [*one.contributions.tolist(), *beyond.values()],
    }
    return table if one.target is None else table | {"score_of": [one.target] * length}
