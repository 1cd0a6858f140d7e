import pytest
from generated_models import generated

from tsetlinkit import load


@pytest.fixture(autouse=True)
def _files(tsetlin, birds, small):
    X, y = birds
    X.assign(species=y).to_csv("birds.csv", index=False)
    X.to_csv("unlabelled.csv", index=False)
    small().fit(X, y).save("model")


def test_a_shrunk_file_serves_every_command(tsetlin):
    assert "for inference" in tsetlin("shrink model -o small").out
    for line in "predict {} birds.csv --probabilities", "evaluate {} birds.csv":
        assert tsetlin(line.format("small")).out == tsetlin(line.format("model")).out
    for line in "rules small", "explain small birds.csv --row 1 --flip", "formulas small birds.csv":
        assert "gentoo" in tsetlin(line).out or "adelie" in tsetlin(line).out
    for name in "model", "small":
        tsetlin(f"export {name} --to c -o {name}.h")


def test_a_budget_is_met_and_its_loss_printed(tsetlin, birds):
    printed = tsetlin("shrink model -o small --max-bytes 250 --validation birds.csv").out
    small = load("small")
    assert small.shrinkage_.bytes_after <= 250 < small.shrinkage_.bytes_before
    assert f"{small.score(*birds):.4f}" in printed
    blind = tsetlin("shrink model -o blind --max-bytes 250 --validation unlabelled.csv --no-target")
    assert "score" not in blind.out
    assert "predictions changed" in blind.out


def test_a_composite_reports_each_member(tsetlin):
    generated("composite").model.save("composite")
    assert tsetlin("shrink composite -o small").out.count("bytes in C") == 2


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-o small --max-bytes 100", 2, "--max-bytes needs --validation"),
        ("-o small --max-bytes 0 --validation birds.csv", 2, "at least 1"),
        ("-o model", 1, "would overwrite"),
        ("-o birds.csv --validation birds.csv", 1, "would overwrite"),
        ("-o small --validation unlabelled.csv", 1, "species"),
        ("-o small --max-bytes 2 --validation birds.csv", 1, "no clause at all"),
    ],
)
def test_mistakes_are_named(tsetlin, flags, status, message):
    assert message in tsetlin(f"shrink model {flags}", status).err
