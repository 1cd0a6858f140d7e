import pytest

from tsetlinkit import InputError
from tsetlinkit.theory import Automaton, feedback_table, scenarios

SIGNS = {"+1 with (s-1)/s": "u", "-1 with 1/s": "d", "+1 always": "U", "none": "."}


def test_an_automaton_walks_between_its_actions_and_stops_at_the_ends():
    automaton = Automaton(n_states=2, state=1)
    assert not automaton.includes
    assert automaton.reward().reward().state == 0
    assert automaton.penalize().includes
    assert automaton.penalize().penalize() == automaton
    assert automaton.penalize().reward().reward().state == 3


@pytest.mark.parametrize("arguments", [(2, 4), (2, -1), (0, 0), (2, 1.0)])
def test_an_impossible_automaton_is_refused(arguments):
    with pytest.raises(InputError, match="must be a whole number"):
        Automaton(*arguments)


def test_the_feedback_table_is_the_published_one():
    table = {
        (row.type, row.clause, row.literal): (
            SIGNS[str(row.move)],
            row.effect(True),
            row.effect(False),
        )
        for row in feedback_table()
    }
    assert table == {
        ("I", 1, 1): ("u", "reward", "penalty"),
        ("I", 1, 0): ("d", "cannot occur", "reward"),
        ("I", 0, 1): ("d", "penalty", "reward"),
        ("I", 0, 0): ("d", "penalty", "reward"),
        ("II", 1, 1): (".", "none", "none"),
        ("II", 1, 0): ("U", "cannot occur", "penalty"),
        ("II", 0, 1): (".", "none", "none"),
        ("II", 0, 0): (".", "none", "none"),
    }
    assert feedback_table()[0].move.probabilities(4) == {0: 0.25, 1: 0.75}
    assert feedback_table()[0].move.probabilities(1) == {0: 1}


def test_the_scenarios_are_the_corrected_ones():
    cells = [
        f"{row.clause}{SIGNS[str(row.move_x)]}{SIGNS[str(row.move_not_x)]}" for row in scenarios()
    ]
    assert " ".join(cells) == "1ud 1.U 1U. 1du 0dd 0.. 1U. 1du 1ud 1.U 0.. 0dd 0dd 0.. 0.. 0dd"
    assert [row.pair for row in scenarios()[::4]] == ["EE", "EI", "IE", "II"]
    assert [(row.x, row.y) for row in scenarios(noisy=False)] == [(1, 1), (0, 0)] * 4
