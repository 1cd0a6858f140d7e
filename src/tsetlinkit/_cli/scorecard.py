"""`tsetlin scorecard`"""

from argparse import Namespace
from typing import Any

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.signatures import Signature
from tsetlinkit._base.text import printable
from tsetlinkit._cli import outputs
from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._cli.printing import tell
from tsetlinkit._estimators.rule_classifier import RuleClassifier

_CARD = Signature(
    "a scorecard",
    rb"kind,column,condition,points,low,high,plus,for_each,if_missing(,rows)?(,rate)?\n",
)


def run(arguments: Namespace) -> None:
    outputs.check_csv(arguments, _CARD)
    model = open_table_model(arguments.model)
    if not isinstance(model, RuleClassifier):
        raise InputError(
            f"A scorecard is for a RuleClassifier, but {arguments.model} holds a "
            f"{type(model).__name__}. Fit a few rules to two classes, or use `tsetlin rules`."
        )
    scale = {name: getattr(arguments, name) for name in ("points", "odds", "pdo")}
    card = model.scorecard(*_rows(arguments, model), **scale)
    if arguments.output is None:
        print(card)
        return
    outputs.write_csv(arguments, [card.to_frame()])
    for line in [*card._heading()[1:], *card._notes()]:
        if arguments.output == "-":
            tell("note", line)
        else:
            print(printable(line))


def _rows(arguments: Namespace, model: Any) -> tuple[Any, Any]:
    if arguments.table is None:
        return None, None
    reader, task = ModelReader(arguments, model), model._model.task
    if arguments.no_target:
        return reader.inputs(), None
    [(X, y, *_)] = reader.labelled(task)
    return X, task.decode(y)
