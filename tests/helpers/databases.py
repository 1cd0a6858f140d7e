"""SQLite, DuckDB and a private PostgreSQL server, each as a connection that holds a frame.

benchmarks/sql.py uses these too.
"""

import os
import shutil
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

_POSTGRES_TYPES = {
    **{"float64": "float8", "float32": "real", "floating": "float8", "boolean": "boolean"},
    **{"integer": "bigint", "datetime64": "timestamp"},
}


def postgres_program():
    """The server's path, or its bare name. Debian keeps it off the PATH."""
    installed = Path("/usr/lib/postgresql").glob("*/bin/postgres")
    return shutil.which("postgres") or str(max(installed, default="postgres"))


@contextmanager
def postgres_server():
    """Gives what `psycopg.connect` needs. The server listens only on a socket in its own folder."""
    import psycopg

    program = Path(postgres_program()).resolve()
    with TemporaryDirectory(prefix="pg") as folder:  # only its owner can enter
        as_owner = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            as_owner |= {"user": "nobody", "extra_groups": []}
        data, log = Path(folder, "data"), Path(folder, "log")
        create = [
            "-D",
            data,
            "-U",
            "tests",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--no-locale",
            "--no-sync",
        ]
        initdb = program.with_name("initdb")
        subprocess.run([initdb, *create], check=True, stdout=subprocess.DEVNULL, **as_owner)
        serve = ["-D", data, "-k", folder, "-p", "5432", "-c", "listen_addresses=", "-F"]
        with log.open("w") as errors:
            server = subprocess.Popen([program, *serve], stderr=errors, **as_owner)
        # All are given, so that no variable of the environment can name another server.
        address = {"host": folder, "hostaddr": "", "port": 5432, "user": "tests"}
        address |= {"dbname": "postgres", "client_encoding": "UTF8"}
        try:
            deadline = time.monotonic() + 60
            while psycopg.pq.PGconn.ping(psycopg.conninfo.make_conninfo(**address).encode()):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"PostgreSQL did not start:\n{log.read_text()}")
                time.sleep(0.02)
            yield address
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()


@contextmanager
def in_sqlite(frame, table="data"):
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql(table, database, index=False)
        yield database


@contextmanager
def in_duckdb(frame, table="data"):
    import duckdb

    with duckdb.connect(config={"threads": 2}) as database:
        # Older releases do not know the string type of pandas 3.
        texts = [name for name in frame if isinstance(frame[name].dtype, pd.StringDtype)]
        database.register("frame", frame.astype(dict.fromkeys(texts, object)))
        database.execute(f"CREATE TABLE {table} AS SELECT * FROM frame")
        yield database


@contextmanager
def in_postgres(address, frame, table="data"):
    """Nothing is committed, so the next connection finds an empty database."""
    import psycopg

    def column(name):
        kind = _POSTGRES_TYPES.get(str(frame[name].dtype))
        kind = kind or _POSTGRES_TYPES.get(pd.api.types.infer_dtype(frame[name]), "text")
        return f"{psycopg.sql.Identifier(name).as_string()} {kind}"

    with closing(psycopg.connect(**address)) as database:
        database.execute(f"CREATE TABLE {table} ({', '.join(map(column, frame))})")
        with database.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in frame.astype(object).where(frame.notna(), None).itertuples(index=False):
                copy.write_row(row)
        database.execute(f"ANALYZE {table}")
        yield database


def result_of(database, query):
    cursor = database.execute(query)
    return pd.DataFrame(cursor.fetchall(), columns=[column[0] for column in cursor.description])
