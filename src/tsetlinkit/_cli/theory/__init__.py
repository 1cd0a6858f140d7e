"""`tsetlin theory`"""

from argparse import Namespace

from tsetlinkit._cli.theory import advice, experiments, one_bit
from tsetlinkit._cli.theory.pictures import check_pictures

_TOPICS = {
    "feedback": one_bit.feedback,
    "scenarios": one_bit.scenarios,
    "regimes": one_bit.regimes,
    "stationary": experiments.stationary,
    "after": experiments.after,
    "absorption": experiments.absorption,
    "simulate": experiments.simulate,
    "advise": advice.advise,
    "advise-column": advice.advise_column,
}


def run(arguments: Namespace) -> None:
    check_pictures(arguments)
    _TOPICS[arguments.topic](arguments)
