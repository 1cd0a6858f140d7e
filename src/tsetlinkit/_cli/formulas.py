"""`tsetlin formulas`"""

from argparse import Namespace

from tsetlinkit._base.errors import InputError
from tsetlinkit._base.parameters import whole
from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._estimators.classifier import TsetlinClassifier


def run(arguments: Namespace) -> None:
    whole(1).check("--top", arguments.top)
    model = open_table_model(arguments.model)
    if not isinstance(model, TsetlinClassifier):
        raise InputError(
            f"{arguments.model} holds a {type(model).__name__}, but formulas need a "
            "TsetlinClassifier. Use `tsetlin rules`, or fit classes with --machine."
        )
    X = ModelReader(arguments, model).inputs()
    formulas = model.formulas(X, k=arguments.top)
    print(formulas.to_latex() if arguments.latex else formulas)
