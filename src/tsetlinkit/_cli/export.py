"""`tsetlin export`"""

from argparse import Namespace

from tsetlinkit._base.atomic import write_together
from tsetlinkit._cli import outputs
from tsetlinkit._cli.arguments import OPTIONS
from tsetlinkit._cli.inputs import open_table_model, read_for_model
from tsetlinkit._deploy.export import files_of
from tsetlinkit._estimators.loading import load
from tsetlinkit._export import LANGUAGES


def run(arguments: Namespace) -> None:
    signature = LANGUAGES[arguments.to].signature
    outputs.check_file(arguments, "-o", arguments.output, signature)
    given = {option.name: getattr(arguments, option.name) for option in OPTIONS}
    options = {name: value for name, value in given.items() if value is not None}
    model = load(arguments.model)
    if arguments.rows is not None:
        source = Namespace(**vars(arguments) | {"table": arguments.rows})
        encoder = open_table_model(arguments.model).booleanizer_
        options["rows"], _ = read_for_model(source, encoder, ())
    files = files_of(model, arguments.to, arguments.output, options)
    for path in files:
        outputs.check_file(arguments, "-o", str(path), signature)
    write_together(files)
