"""The table of `tsetlin fit` when it is read in chunks."""

from argparse import Namespace
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import pandas as pd
from tqdm import tqdm

from tsetlinkit._assessment.outliers import extremes
from tsetlinkit._base.limits import MAX_CLASSES_OF_A_FILE
from tsetlinkit._booleanize.booleanizer import Booleanizer
from tsetlinkit._cli import chunking, target
from tsetlinkit._cli.examples import Examples, declared_types, examples_of, inputs_of
from tsetlinkit._cli.weights import counted_rows
from tsetlinkit._scanned.labelled import Labelled, LabelledScan, n_values_for
from tsetlinkit._scanned.overview import Overview, overview_of


@dataclass(frozen=True, kw_only=True)
class _Table(LabelledScan):
    arguments: Namespace
    found: Overview
    labels: pd.Series | None
    """The class that each text of the target stands for."""

    def parted(self, frame: pd.DataFrame) -> Labelled:
        part = super().parted(frame)
        y = target.finite(part.y) if self.labels is None else part.y.map(self.labels)
        return part._replace(y=y)

    def _inputs(self, frame: pd.DataFrame) -> pd.DataFrame:
        return inputs_of(self.arguments, frame)

    def _overview(self, n_values: int) -> Overview:
        return self.found


def scan_examples(arguments: Namespace) -> Examples:
    """X and y are a sample. It holds the first gap of each column, so the usual checks find it."""
    name, task, reason, labels = arguments.target, arguments.task, "", None
    scan, counts = chunking.scan(arguments, declared_types(arguments)), Counter[str]()
    weight, ends = arguments.weight, list[pd.Series]()
    if task != target.REGRESSION:
        found = _sampled(arguments, _counting(counted_rows(scan.chunks(), weight), name, counts))
        texts = pd.Series(dict(counts.most_common()), name=name, dtype="int64")
        task, reason = (task, "") if task else target.detect_task(texts)
    if task == target.REGRESSION:
        scan = scan._narrowed(types=declared_types(arguments) | {name: "number"})
        found = _sampled(arguments, _noting_ends(counted_rows(scan.chunks(), weight), name, ends))
        y = target.finite(found.rows[name])
    else:
        labels = target.labels_for(found.rows[name], texts)
        y = found.rows[name].map(labels)
    table = _Table(scan, name, weight, arguments=arguments, found=found, labels=labels)
    examples = examples_of(arguments, found.rows, y, task, reason)
    return replace(examples, n_rows=found.n_rows, scan=table, extremes=ends[0] if ends else None)


def _sampled(arguments: Namespace, chunks: Iterator[pd.DataFrame]) -> Overview:
    bar = tqdm(desc="Sampling", unit=" rows", unit_scale=True, leave=False, disable=arguments.quiet)

    def shown() -> Iterator[pd.DataFrame]:
        for chunk in chunks:
            bar.update(len(chunk))
            yield chunk

    with bar:
        ordered = Booleanizer(ordered=dict(arguments.ordered))
        return overview_of(shown(), n_values_for(ordered))


def _noting_ends(
    chunks: Iterator[pd.DataFrame], name: str, ends: list[pd.Series]
) -> Iterator[pd.DataFrame]:
    """Leaves the `extremes` of a column in `ends`."""
    for chunk in chunks:
        ends[:] = [extremes(pd.concat([*ends, chunk[name].astype("float64")]))]
        yield chunk


def _counting(
    chunks: Iterator[pd.DataFrame], name: str, counts: Counter[str]
) -> Iterator[pd.DataFrame]:
    """Counts the texts of a column, until they are too many for classes."""
    for chunk in chunks:
        if len(counts) <= MAX_CLASSES_OF_A_FILE:
            counts.update(chunk[name].value_counts(sort=False).to_dict())
        yield chunk
