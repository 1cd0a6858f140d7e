"""The rows of a scan, coded once to a temporary file and read from there many times.

The file is a row of blocks, and each is shuffled as it is written. So any stretch of a block is a
random sample of it, and a stretch from every block is one of the whole table, however it is sorted.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from tqdm import tqdm

from tsetlinkit._base import stream
from tsetlinkit._base.bits import Bits
from tsetlinkit._booleanize.booleanizer import Encoder
from tsetlinkit._booleanize.inputs import chunk_table
from tsetlinkit._booleanize.unseen import gathered_surprises
from tsetlinkit._scanned.answers import Answers
from tsetlinkit._scanned.codes import Codes, codes_for
from tsetlinkit._scanned.labelled import LabelledScan
from tsetlinkit._scanned.records import RecordFile, Records, record_file

_BLOCK_ROWS = 1 << 16
_BLOCK_BITS = 1 << 27


class DecodedRows(NamedTuple):
    bits: Bits
    answers: NDArray[Any]
    """As `Answers.add` gave them."""
    groups: NDArray[np.intp]
    weights: NDArray[np.float64]

    def take(self, rows: NDArray[np.intp]) -> "DecodedRows":
        return DecodedRows(
            self.bits.take(rows), self.answers[rows], self.groups[rows], self.weights[rows]
        )


@dataclass(frozen=True)
class CodedRows:
    file: RecordFile
    codes: Codes
    answers: Answers
    block_rows: int
    counts: NDArray[np.int64]
    """The rows of each group."""
    held_share: float = 0.0
    """The start of each block, which is not among these rows."""

    def parts(self, most_rows: int = _BLOCK_ROWS) -> Iterator[DecodedRows]:
        """All rows, a part at a time."""
        for start, stop in self._blocks():
            for first in range(start, stop, most_rows):
                yield self._decoded(self.file.read([(first, min(first + most_rows, stop))]))

    def in_order(self) -> Iterator[DecodedRows]:
        """As in the table."""
        for start, stop in self._blocks():
            first = start - start % self.block_rows
            order = _shuffle(first, stop - first)[start - first :]
            yield self._decoded(self.file.read([(start, stop)]).take(np.argsort(order)))

    def mixed(self, key: stream.Keys) -> Iterator[DecodedRows]:
        """All rows, in parts of about a block that each take a stretch of every block."""
        starts, stops = np.array(self._blocks()).T
        sizes, n_parts = stops - starts, len(starts)
        turns = stream.derive(key, np.arange(n_parts)) % sizes.astype(np.uint64)
        for at in range(n_parts):
            low, high = (turns.astype(np.int64) + sizes * end // n_parts for end in (at, at + 1))
            # A stretch may run over the end of its block, and goes on at the start.
            spans = [
                span
                for back in (0, sizes)
                for span in zip(
                    *((starts + np.clip(end - back, 0, sizes)).tolist() for end in (low, high)),
                    strict=True,
                )
                if span[0] < span[1]
            ]
            if spans:
                yield self._decoded(self.file.read(spans))

    def drawn(self, rates: NDArray[np.float64]) -> DecodedRows:
        """This share of the rows of each group, rounded down."""
        taken, seen = [], np.zeros(len(rates), dtype=np.int64)
        for span in self._blocks():
            records = self.file.read([span])
            groups = self.answers.groups(records["answer"])
            counts, order = np.bincount(groups, None, len(rates)), np.argsort(groups, kind="stable")
            ranks = np.empty(len(groups), dtype=np.int64)
            ranks[order] = np.arange(len(groups)) + np.repeat(
                seen - counts.cumsum() + counts, counts
            )
            taken.append(records[np.floor((ranks + 1) * rates[groups]) > ranks * rates[groups]])
            seen += counts
        return self._decoded(np.concatenate(taken))

    def split(self, share: float) -> tuple["CodedRows", DecodedRows]:
        """The rest, and about this share of the rows."""
        rest = replace(self, held_share=share)
        spans = [(a, b) for (a, _), (b, _) in zip(self._blocks(), rest._blocks(), strict=True)]
        held_out = self._decoded(self.file.read(spans))
        counts = self.counts - np.bincount(held_out.groups, None, len(self.counts))
        return replace(rest, counts=counts), held_out

    def digest(self) -> bytes:
        digest = hashlib.sha256()
        for span in self._blocks():
            digest.update(self.file.read([span]).view(np.uint8).data)
        return digest.digest()

    def _blocks(self) -> list[tuple[int, int]]:
        starts = range(0, len(self.file), self.block_rows)
        stops = [*starts[1:], len(self.file)]
        return [
            (start + int(self.held_share * (stop - start)), stop)
            for start, stop in zip(starts, stops, strict=True)
        ]

    def _decoded(self, records: Records) -> DecodedRows:
        answers = records["answer"].copy()
        weights = records["weight"].prod(axis=1)  # of one number, or of none
        return DecodedRows(
            self.codes.bits(records["codes"]), answers, self.answers.groups(answers), weights
        )


@contextmanager
def coded_rows(source: LabelledScan, booleanizer: Encoder, model: Any) -> Iterator[CodedRows]:
    """For the fit of this model."""
    codes, answers = codes_for(booleanizer), Answers(are_classes=is_classifier(model))
    owner, verbose = type(model).__name__, bool(model.verbose)
    dtype = np.dtype(
        [
            ("codes", codes.dtype, (codes.width,)),
            ("answer", answers.dtype),
            ("weight", np.float64, (int(source.weight is not None),)),
        ]
    )

    def each_chunk() -> Iterator[Records]:
        bar = tqdm(desc="Coding", unit=" rows", unit_scale=True, leave=False, disable=not verbose)
        with bar, gathered_surprises() as surprises:
            for X, y, weights in source.chunks():
                records = np.empty(len(X), dtype)
                records["answer"] = answers.add(y, weights)
                bits = booleanizer._encode(chunk_table(X, surprises), owner)
                records["codes"] = codes.of(cast(Bits, bits))
                if weights is not None:
                    records["weight"] = weights[:, None]
                bar.update(len(X))
                yield records

    block_rows = max(1, min(_BLOCK_ROWS, _BLOCK_BITS // booleanizer._n_bits))
    with record_file(dtype) as file:
        for block in in_blocks(each_chunk(), block_rows):
            file.append(block.take(_shuffle(len(file), len(block))))
        yield CodedRows(file, codes, answers, block_rows, answers.counts)


def in_blocks(chunks: Iterable[Records], size: int) -> Iterator[Records]:
    """So that the model does not depend on how the reader cut the table."""
    waiting: list[Records] = []
    for chunk in chunks:
        waiting.append(chunk)
        if sum(map(len, waiting)) >= size:
            joined = np.concatenate(waiting)
            *whole, rest = np.split(joined, range(size, len(joined) + 1, size))
            yield from whole
            waiting = [rest]
    if sum(map(len, waiting)):
        yield np.concatenate(waiting)


def _shuffle(first_row: int, n_rows: int) -> NDArray[np.intp]:
    return stream.permutation(stream.derive(0, first_row), n_rows)
