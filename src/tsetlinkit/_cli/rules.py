"""`tsetlin rules`"""

from argparse import Namespace

from tsetlinkit._base import signatures
from tsetlinkit._base.parameters import NONE, whole
from tsetlinkit._cli import outputs
from tsetlinkit._cli.inputs import open_model


def run(arguments: Namespace) -> None:
    (whole(1) | NONE).check("--top", arguments.top)
    outputs.check_csv(arguments, signatures.RULES)
    rules = open_model(arguments.model).rules()
    if arguments.top is not None:
        rules = rules.top(arguments.top)
    if arguments.output is None:
        print(rules)
    else:
        outputs.write_csv(arguments, [rules.to_frame(intercept=arguments.top is None)])
