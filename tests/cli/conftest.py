import pytest

from tsetlinkit._cli.main import main


@pytest.fixture
def tsetlin(tmp_path, monkeypatch, capsys):
    """Runs a command line in an empty folder, checks its status, and gives what it printed."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        try:
            ended = main(line.split() if isinstance(line, str) else line)
        except SystemExit as stop:
            ended = stop.code
        printed = capsys.readouterr()
        assert ended == status, printed.err
        return printed

    return run
