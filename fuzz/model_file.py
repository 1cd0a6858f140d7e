"""The model loader: a file is refused, or its model predicts, lists rules, trains on and saves.

An input is one byte that says which rows go with the model, and then the file.
"""

import json
import math
import tempfile
import warnings
from contextlib import suppress
from copy import deepcopy
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.numpy
from scipy import sparse

import tsetlinkit as tk
from tsetlinkit._base.errors import TooLargeError
from tsetlinkit._files import container

FOLDER = tempfile.TemporaryDirectory()
PATH = Path(FOLDER.name, "model")
NUMBERS = [0, 1, -1, 2, 3, 127, 128, 255, 256, 2**15, 2**24, 2**26, 2**31 - 1, 2**31, -(2**31)]
NUMBERS += [2**63 - 1, 2**64, 10**400, 0.5, 1e-320, 1e308, -1e308, math.inf, math.nan]
OTHERS = [None, True, False, "", "x", "#", "\0", "\ud800", [], [[]], [None], {}, {"pairs": [[1]]}]
OTHERS += ["line", [0, 1, 0.5], [-1e300, 1e300, 1e299], [0, 1e-320, 1e-323]]
OTHERS += ["number", "category", "word", "flag", "moment", "hour", "month", "<U999999999", "V8"]
DTYPES = ["?", "u1", "i1", "i4", "u4", "i8", "u8", "f2", "f8"]


@cache
def cases():
    """Models of every kind, each with rows and answers."""
    rng, n = np.random.default_rng(0), 40
    words = ["red", "green", "blue", "late", "12345", "free"]
    table = pd.DataFrame(
        {
            "size": np.where(rng.random(n) < 0.2, np.nan, rng.random(n)).astype(np.float32),
            "town": rng.choice(["Oslo", "Bergen", "Bodø"], n),
            "open": rng.random(n) < 0.5,
            "day": pd.date_range("2024-01-01", periods=n, freq="83h", tz="Europe/Oslo"),
            "note": [" ".join(rng.choice(words, 6)) for _ in range(n)],
        }
    )
    bits, images = rng.integers(2, size=(n, 6)), rng.integers(256, size=(n, 4, 4, 2))
    kinds, amounts = table.town.to_numpy(), rng.random(n)
    small = {"n_clauses": 4, "n_epochs": 1, "random_state": 0}
    few = {"booleanizer": tk.Booleanizer(2), "random_state": 0}
    adaptive = tk.ImageBooleanizer("adaptive")
    members = [tk.TsetlinClassifier(**small), tk.FuzzyTsetlinClassifier(**small)]
    untrained = [
        (tk.TsetlinClassifier(**small | few, class_weight="balanced"), table, kinds),
        (tk.TsetlinClassifier(**small, learn_threshold=True), bits, bits[:, 0]),
        (tk.TsetlinClassifier(**small, patch_shape=(2, 2), booleanizer=adaptive), images, kinds),
        (tk.TsetlinRegressor(**small, patch_shape=2), images[:, 0], amounts),
        (tk.TsetlinRegressor(**small, negations=False), sparse.csr_array(bits), amounts),
        (tk.CoalescedTsetlinClassifier(**small, class_weight={"Oslo": 2}), bits, kinds),
        (tk.CoalescedTsetlinClassifier(**small), bits, bits[:, :3]),
        (tk.FuzzyTsetlinClassifier(**small), bits, bits[:, 0]),
        (tk.RuleClassifier(3, **few), table, kinds),
        (tk.RuleRegressor(3, **few), table, np.nan_to_num(table["size"])),
        (tk.CompositeClassifier(members), bits, kinds),
        (tk.RuleRegressor(3), table, 9 * np.nan_to_num(table["size"], nan=0.5)),
        (tk.RuleClassifier(None, None, **few), table, kinds),
    ]
    made = [(model.fit(X, y), X[:8], y[:8]) for model, X, y in untrained]
    made += [(tk.shrink(model), X, y) for model, X, y in (made[2], made[6], made[7])]
    return [*made, (tk.faults.inject(made[1][0], 0.2, stuck_at=1, random_state=0), *made[1][1:])]


def seeds():
    for number, (model, _, _) in enumerate(cases()):
        model.save(PATH)
        yield bytes([number]) + PATH.read_bytes()


def check(data):
    _, X, y = cases()[sum(data[:1]) % len(cases())]
    PATH.write_bytes(data[1:])
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", UserWarning)
        try:
            model = tk.load(PATH)
        except (tk.ModelFileError, TooLargeError):
            return
        _use(model, X, y)


def _use(model, X, y):
    with suppress(tk.InputError):  # the rows may no longer be those of the model
        model.predict(X)
        if hasattr(model, "predict_proba"):
            assert np.isfinite(model.predict_proba(X)).all()
        model.explain(X[:1])
    rules = model.rules()
    str(rules)
    if hasattr(model, "partial_fit"):
        with suppress(tk.InputError):
            model.set_params(verbose=False).partial_fit(X, y)
    model.save(PATH)
    tk.load(PATH)


def mutate(data, rng, raw):
    """Mostly the description or an array, behind a checksum that is made to match."""
    PATH.write_bytes(data[1:])
    try:
        description, arrays = container.read(PATH)
    except tk.ModelFileError:
        return raw(data)
    if rng.random() < 0.15:
        return raw(data)
    for _ in range(rng.choice([1, 1, 1, 2, 3])):
        if arrays and rng.random() < 0.3:
            _change_array(arrays, rng)
        elif description:
            _change_description(description, rng)
    text = json.dumps({"version": container.FORMAT_VERSION, **description})
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    arrays["checksum"] = np.frombuffer(container._checksum(text, arrays), np.uint8)
    return data[:1] + safetensors.numpy.save(arrays, metadata={"tsetlinkit": text})


def _places(holder):
    for key in holder if isinstance(holder, dict) else range(len(holder)):
        yield holder, key
        if isinstance(holder[key], dict | list):
            yield from _places(holder[key])


def _change_description(description, rng):
    places = list(_places(description))
    (holder, key), (other, other_key) = rng.choice(places), rng.choice(places)
    value, fields = holder[key], list(vars(cases()[0][0].booleanizer_._columns[0]))
    match rng.randrange(8):
        case 0:
            del holder[key]
        case 1:
            holder[key] = deepcopy(other[other_key])
        case 2 if isinstance(holder, list):
            holder.insert(rng.randrange(len(holder)), deepcopy(value))
        case 2:
            holder[rng.choice([*fields, "count"])] = deepcopy(rng.choice(NUMBERS + OTHERS))
        case 3 if isinstance(value, int):
            holder[key] = not value if isinstance(value, bool) else value + rng.choice([-1, 1])
        case 4 | 5:
            holder[key] = deepcopy(rng.choice(OTHERS))
        case _:
            holder[key] = rng.choice(NUMBERS)


def _change_array(arrays, rng):
    name = rng.choice(sorted(arrays))
    array = np.array(arrays.pop(name))
    with np.errstate(all="ignore"):
        match rng.randrange(8):
            case 0:
                return
            case 1:
                array = array.astype(rng.choice(DTYPES))
            case 2:
                array = rng.choice([array.ravel(), array.T, array[None], array[..., None]])
            case 3 if array.ndim:
                array = rng.choice([array[:0], array[1:], array[..., 1:], array.repeat(2, -1)])
            case _ if array.size:
                number = np.array(rng.choice([n for n in NUMBERS if not abs(n) > 1e308]), float)
                cells = slice(None) if rng.random() < 0.2 else rng.randrange(array.size)
                array.flat[cells] = number.astype(array.dtype)
    arrays[name] = array
