"""The reference pages hold the whole public surface, and nothing that is gone."""

import re

import pytest
from manual import PAGES, ROOT
from surface import surface

import tsetlinkit

ESTIMATORS = [name for name in tsetlinkit.__all__ if name.endswith(("Classifier", "Regressor"))]
GROUPS = {
    "all": ESTIMATORS,
    "classifiers": [name for name in ESTIMATORS if name.endswith("Classifier")],
    "machines": [name for name in ESTIMATORS if "Tsetlin" in name],
    "all but RuleRegressor": [name for name in ESTIMATORS if name != "RuleRegressor"],
    "single": [name for name in ESTIMATORS if name != "CompositeClassifier"],
}
FLAG = re.compile(r"(?<![\w-])--?[A-Za-z][a-z-]*")


@pytest.fixture(scope="module")
def public():
    """The lines of Python names, and the flags."""
    lines = set(surface())
    of_command = {line for line in lines if line.startswith("tsetlin ")}
    return lines - of_command, set(FLAG.findall(" ".join(of_command)))


def code_in(text):
    return re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.DOTALL))


def api_page():
    """Each row of its tables, as the lines that `surface` would give."""
    module = section = ""
    for line in (ROOT / "docs" / "api.md").read_text("utf-8").splitlines():
        if line.startswith("##"):
            level, section = line.split(" ", 1)
            module = section if level == "##" else module
        elif line.startswith("| `"):
            first, second, *_ = line[2:-2].split(" | ")
            for name in code_in(first):
                yield from entries(module, section, name, second)


def entries(module, section, name, second_cell):
    if section == "Members of the estimators":
        for owner in GROUPS.get(second_cell) or second_cell.split(", "):
            yield f"{module}.{owner}.{name}"
    elif section == "Errors":
        yield f"{module}.{name} is a {second_cell}"
    else:
        if section != "Results":
            name = re.sub(r"export\(model, '(\w+)',", r"export to \1(model,", f"{module}.{name}")
            yield name
        for member in code_in(second_cell):
            if member.startswith("."):
                yield name.split("(")[0] + member


def test_the_api_page_is_the_public_surface(public):
    names, documented = public[0], set(api_page())
    assert sorted(names - documented) == [], "missing from docs/api.md"
    assert sorted(documented - names) == [], "stale in docs/api.md"


def test_every_flag_is_described(public):
    """On the command's page, or on the two that it sends the reader to."""
    pages = (ROOT / "docs" / f"{name}.md" for name in ("command", "tables", "convergence"))
    code = [span for page in pages for span in code_in(page.read_text("utf-8"))]
    assert public[1] - set(FLAG.findall(" ".join(code))) == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_flags_in_the_prose_exist(page, public):
    ours = [one for one in code_in(page.read_text("utf-8")) if one.startswith(("--", "tsetlin "))]
    assert set(FLAG.findall(" ".join(ours))) - public[1] <= {"--help"}
