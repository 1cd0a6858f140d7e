"""`tsetlin export`"""

from argparse import Namespace

from tsetlinkit._cli import outputs
from tsetlinkit._cli.export_arguments import OPTIONS
from tsetlinkit._estimators.loading import load
from tsetlinkit._export.function import files_of, write_files


def run(arguments: Namespace) -> None:
    outputs.check_file("-o", arguments.output, arguments.model)
    given = {option.name: getattr(arguments, option.name) for option in OPTIONS}
    options = {name: value for name, value in given.items() if value is not None}
    files = files_of(load(arguments.model), arguments.to, arguments.output, options)
    for path in files:
        outputs.check_file("-o", str(path), arguments.model)
    write_files(files)
