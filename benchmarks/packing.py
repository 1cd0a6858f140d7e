"""Turning MNIST into packed bits on one thread, beside a copy of the same bytes."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from timeit import repeat

import numpy as np
from harness.data import mnist
from harness.targets import Target

from tsetlinkit import PackedBits, TsetlinClassifier

FORMS = {dtype: (dtype, "C") for dtype in ("uint8", "bool", "int64", "float32", "float64")}
FORMS["uint8 by columns"] = "uint8", "F"


def milliseconds(work: Callable[[], object]) -> float:
    return 1000 * median(repeat(work, number=1, repeat=9))


def run() -> Iterator[Target]:
    (X, y), _ = mnist()
    model = TsetlinClassifier(20, random_state=0).partial_fit(X[:1000], y[:1000])
    for title, form in FORMS.items():
        array = X.astype(*form)
        # Packing has no public call of its own; `_bits` is the first step of every prediction.
        pack = milliseconds(partial(model._bits, array))
        copy = milliseconds(partial(np.copyto, array.copy("K"), array))
        print(f"{title}: {array.nbytes / 1e6:.0f} MB packed in {pack:.1f} ms, copied in {copy:.1f}")
        yield Target(f"{title}, times a copy's time", pack / copy, at_most=1.25)

    packed = PackedBits(np.packbits(X, axis=1), X.shape[1])
    from_bytes, from_bits = (milliseconds(partial(model.predict, rows)) for rows in (X, packed))
    print(f"20 clauses predict in {from_bytes:.1f} ms from bytes, {from_bits:.1f} from packed bits")
    yield Target("packed input, times the time from bytes", from_bits / from_bytes, at_most=1)
    changed = (model.predict(packed) != model.predict(X)).sum()
    yield Target("packed input, predictions that change", changed, at_most=0)
