"""The native engine checks what it is given, and changes nothing when it refuses."""

from dataclasses import replace

import numpy as np
import pytest

from tsetlinkit import InputError
from tsetlinkit._base.bits import Bits, RaggedArray, SparseBits
from tsetlinkit._engines import _native, native
from tsetlinkit._engines.native import KERNELS, NativeEngine
from tsetlinkit._engines.schedule import FOCUSED, Epoch
from tsetlinkit._model.automata import Hyperparameters, Machine, alternating_polarity
from tsetlinkit._model.clauses import Clauses
from tsetlinkit._model.images import Patches


def read_only(array):
    array.flags.writeable = False
    return array


@pytest.fixture
def job():
    return {
        "machine": Machine.blank(2, alternating_polarity(4), 3, 10),
        "parameters": Hyperparameters(T=5, s=3.0),
        "bits": Bits.of(np.eye(3)),
        "schedule": Epoch(0, 0).multiclass(np.arange(3), np.array([0, 1, 0]), (2, 4)),
    }


@pytest.mark.parametrize(
    ("part", "change", "message"),
    [
        ("machine", {"states": np.zeros((2, 4, 4), np.uint8)}, "states do not match"),
        ("machine", {"states": np.full((2, 4, 6), 20, np.uint8)}, "state is not below"),
        ("machine", {"states": np.zeros((2, 4, 6), np.int32)}, "wrong type"),
        ("machine", {"states": np.zeros((2, 4, 12), np.uint8)[..., ::2]}, "contiguous"),
        ("machine", {"states": read_only(np.zeros((2, 4, 6), np.uint8))}, "read-only"),
        ("machine", {"weights": np.ones((2, 3), np.int32)}, "weights do not match"),
        ("machine", {"polarity": np.int8([1, 0, 1, -1])}, "polarity"),
        ("machine", {"n_states": 129}, "n_states"),
        ("parameters", {"max_literals": 0}, "max_literals"),
        ("parameters", {"T": 0}, "T must be"),
        ("parameters", {"s": 0.5}, "s must be"),
        ("parameters", {"selection": "never"}, "selection"),
        ("bits", {"n_bits": 65}, "packed rows"),
        ("bits", {"unknown": np.zeros((2, 1), np.uint64)}, "unknown bits"),
        ("schedule", {"rows": np.int32([0, 0, 1, 1, 2, 3])}, "row that is not there"),
        ("schedule", {"rows": np.int32([0, 0, 1, 1, 2, -1])}, "row that is not there"),
        ("schedule", {"outputs": np.int32([0, 1, 0, 1, 0, 2])}, "output that is not there"),
        ("schedule", {"targets": np.int32([1, -1])}, "for each step"),
        ("schedule", {"targets": np.int32([1, -1, 1, 0, 1, 1])}, "target is neither"),
        ("schedule", {"active": np.ones((2, 3), bool)}, "does not match the machine"),
    ],
)
def test_training_refuses(job, part, change, message):
    job[part] = replace(job[part], **change)
    before = job["machine"].states.copy()
    with pytest.raises(ValueError, match=message):
        NativeEngine().train(**job)
    assert (job["machine"].states == before).all()


IMAGE = Patches(1, 3, 1, 1, 2)  # a patch has as many bits as a row: one of position, two pixels
FOLLOWS = np.array([False, True] * 3)


@pytest.mark.parametrize(
    ("machine", "schedule", "message"),
    [
        ({"patches": replace(IMAGE, window_width=4)}, {}, "window does not fit"),
        ({"patches": replace(IMAGE, planes=2)}, {}, "not images of this size"),
        ({"patches": IMAGE, "tolerance": 2}, {}, "patches need strict clauses"),
        ({"tolerance": 0}, {}, "tolerance must be"),
        ({"tolerance": 2, "weights": np.zeros((2, 4), np.int32)}, {}, "be 1"),
        ({"include_threshold": 20}, {}, "include threshold"),
        ({"negations": False}, {}, "states do not match"),
        ({"stuck": np.ones(5, bool)}, {}, "faults do not match"),
        ({}, {"follows": FOLLOWS}, "only a step of shared clauses"),
        ({}, {"outputs": np.int32([0, FOCUSED] * 3)}, "output that is not there"),
    ],
)
def test_training_refuses_a_family_that_does_not_fit(job, machine, schedule, message):
    job["machine"] = replace(job["machine"], **machine)
    job["schedule"] = replace(job["schedule"], **schedule)
    with pytest.raises(ValueError, match=message):
        NativeEngine().train(**job)


def test_a_sparse_row_cannot_point_outside(job):
    with pytest.raises(ValueError, match="bit that is not there"):
        NativeEngine().train(**job | {"bits": SparseBits(RaggedArray.joined([[0], [3], []]), 3)})


@pytest.mark.parametrize(
    ("n_banks", "n_clauses", "n_cores", "size"),
    [(1, 100, 2, 1), (1, 10_000, 2, 2), (10, 2000, 2, 1), (10, 10_000, 40, 4), (2, 10_000, 16, 8)],
)
def test_only_large_banks_that_leave_cores_idle_are_shared(
    monkeypatch, n_banks, n_clauses, n_cores, size
):
    monkeypatch.setattr(native, "_cores", lambda: n_cores)
    machine = Machine.blank(1, alternating_polarity(1), 784, 128)
    machine = replace(machine, states=np.broadcast_to(machine.states, (n_banks, n_clauses, 1568)))
    split = NativeEngine(64)._threads_and_group_size(machine)
    assert split == (64 if size == 1 else n_cores, size)


def test_the_core_itself_lets_no_weight_overflow(job):
    job["machine"].weights[0, 0] = 2**31 - 3
    with pytest.raises(OverflowError, match="2\\^31"):
        _native.train(KERNELS[0], 1, *job.values(), 1)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"literals": RaggedArray.of([1] + [0] * 7, [6])}, "literal that the rows do not have"),
        ({"literals": RaggedArray.of([2, -1] + [0] * 6, [0])}, "list starts"),
        ({"literals": RaggedArray.of([1], [0])}, "weights do not match"),
        ({"bias": np.int32([0])}, "output that is not there"),
        ({"tolerances": np.int32([])}, "tolerances do not match"),
        ({"tolerances": np.int32([1] * 7 + [0])}, "tolerance must be"),
        ({"tolerances": np.int32([1] * 7 + [2**15 + 1])}, "tolerance must be"),
        ({"tolerances": np.ones(8, np.int32), "patches": IMAGE}, "patches need strict clauses"),
    ],
)
def test_prediction_refuses(job, change, message):
    with pytest.raises(ValueError, match=message):
        NativeEngine().class_sums(replace(job["machine"].clauses(), **change), job["bits"])


def test_the_environment_chooses_the_kernel(monkeypatch):
    monkeypatch.delenv("TSETLINKIT_KERNEL", raising=False)
    assert NativeEngine().kernel == KERNELS[0]
    monkeypatch.setenv("TSETLINKIT_KERNEL", "portable")
    assert NativeEngine().kernel == "portable"
    monkeypatch.setenv("TSETLINKIT_KERNEL", "abacus")
    with pytest.raises(InputError, match=r"abacus.*portable"):
        NativeEngine()


def test_arrays_that_arrive_unaligned_are_read():
    def astray(array):
        moved = np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)
        assert not moved.flags.aligned
        return moved

    clauses = Clauses.of([[0], [1, 2]], np.array([[3], [4]]), np.array([1]))
    clauses = replace(clauses, weights=astray(clauses.weights), bias=astray(clauses.bias))
    bits = Bits(astray(Bits.of(np.array([[1, 1], [0, 1], [0, 0]])).true), 2)
    assert NativeEngine().class_sums(clauses, bits).tolist() == [[4], [5], [1]]
