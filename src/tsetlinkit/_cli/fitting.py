"""Where `tsetlin fit` trains, and the checkpoint that it keeps."""

import logging
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tsetlinkit import distributed
from tsetlinkit._base.errors import InputError
from tsetlinkit._cli.arguments import wants_machine
from tsetlinkit._cli.examples import Examples
from tsetlinkit.distributed._cluster import connected


@contextmanager
def client_for(arguments: Namespace) -> Iterator[Any]:
    """None without --scheduler. Enter it first, so that a wrong address costs no reading."""
    if arguments.scheduler is None:
        yield None
        return
    logging.disable(logging.ERROR)  # Dask logs pages of tracebacks for what we say in a line
    logging.getLogger("asyncio").setLevel(logging.CRITICAL)  # and more at exit, after Ctrl-C
    try:
        with connected(arguments.scheduler) as client:
            yield client
    finally:
        logging.disable(logging.NOTSET)


def check_cluster(arguments: Namespace, *, is_chunked: bool) -> None:
    """`distributed.fit` would refuse these too, but only after the table has been read."""
    if arguments.scheduler is None or wants_machine(arguments):
        return
    if is_chunked:
        raise InputError(
            "A rule model from a table in chunks is fitted on this computer alone. Leave "
            "--scheduler out, or give --no-chunked or --machine."
        )
    if arguments.checkpoint is not None:
        raise InputError(
            "On a cluster, only a machine keeps a checkpoint. Leave --scheduler or --checkpoint "
            "out, or give --machine."
        )


def fit(arguments: Namespace, model: Any, examples: Examples, client: Any) -> None:
    if client is None:
        model.fit(**examples.training, checkpoint=arguments.checkpoint)
    else:
        distributed.fit(model, **examples.training, client=client, checkpoint=arguments.checkpoint)


def remove_checkpoint(arguments: Namespace) -> None:
    """Without -o, it is all that is left of the training."""
    if arguments.checkpoint is not None and arguments.output is not None:
        Path(arguments.checkpoint).unlink(missing_ok=True)
