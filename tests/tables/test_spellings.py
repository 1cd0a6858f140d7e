import pytest

from tsetlinkit import DataWarning


def table(*cells):
    return "v;k\n" + "".join(f"{cell};{at}\n" for at, cell in enumerate(cells))


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["MALE", " male ", "male", "Female"], ["male", "male", "male", "Female"]),
        (["No", "no", "no"], ["no"] * 3),
        ([">50K.", ">50K", ">50K"], [">50K"] * 3),
        (["l'a  b", "l\u2019a b", "l\u2019a b"], ["l\u2019a b"] * 3),
        (["m"] + ["M"] * 11, ["M"] * 12),
        (["S", "s", "Other", "other"], ["S", "S", "Other", "Other"]),
    ],
)
@pytest.mark.parametrize("types", [None, {"v": "text"}])
def test_spellings_merge_into_the_commonest(read, cells, expected, types):
    with pytest.warns(DataWarning, match="in column 'v'.*were merged"):
        assert read(table(*cells), types=types)["v"] == expected
    assert read(table(*cells), types={"v": "verbatim"})["v"] == [cell.strip() for cell in cells]


@pytest.mark.parametrize("cells", [["mW", "MW"], ["x7Kqz", "X7kqz"], ["AaBb", "aaBB"]])
def test_codes_that_are_common_in_both_cases_stay_apart(read, cells):
    with pytest.warns(DataWarning, match="They stay different"):
        assert read(table(*cells * 3))["v"] == cells * 3


def test_a_file_gives_one_warning(read):
    with pytest.warns(DataWarning, match=r"'a' \(and 1 more\).*Codes in column 'c'") as caught:
        columns = read("a,b,c,n\nYes,red,x,1\nyes,RED,X,2\n")
    assert columns == {"a": ["Yes"] * 2, "b": ["red"] * 2, "c": ["x", "X"], "n": [1, 2]}
    assert len(caught) == 1


def test_names_match_in_another_case_unless_that_is_ambiguous(read, refusal):
    assert read("AGE,Zip\n1,2\n", types={"zip": "text"}) == {"AGE": [1], "zip": ["2"]}
    assert read("AGE,Zip\n1,2\n", columns=["age"], types={"Age": "text"}) == {"age": ["1"]}
    assert read("ab,AB\n1,2\n", columns=["AB"]) == {"AB": [2]}
    assert "no column 'Ab'" in refusal("ab,AB\n1,2\n", columns=["Ab"])
    assert "no column 'AB'" in refusal("ab,c\n1,2\n", columns=["AB", "ab"])
