"""`tsetlin export`"""

from argparse import Namespace

from tsetlinkit._base.atomic import write_together
from tsetlinkit._cli import outputs
from tsetlinkit._cli.inputs import ModelReader, open_table_model
from tsetlinkit._deploy.export import files_of
from tsetlinkit._estimators.loading import load
from tsetlinkit._export import LANGUAGES


def run(arguments: Namespace) -> None:
    signature = LANGUAGES[arguments.to].signature
    outputs.check_file(arguments, "-o", arguments.output, signature)
    given = {name: getattr(arguments, name) for name in arguments.targets_of}
    options = {name: value for name, value in given.items() if value is not None}
    if wordings := options.pop("reason_name", None):
        options["reason_names"] = dict(wordings)
    model = load(arguments.model)
    if arguments.rows is not None:
        booleanizer = open_table_model(arguments.model).booleanizer_
        options["rows"] = ModelReader(arguments, booleanizer, arguments.rows).inputs()
    files = files_of(model, arguments.to, arguments.output, options)
    for path in files:
        outputs.check_file(arguments, "-o", str(path), signature)
    write_together(files)
