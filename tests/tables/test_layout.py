import pytest

from tsetlinkit import DataWarning


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("1.5,a\n2,b\n", {"x0": [1.5, 2], "x1": ["a", "b"]}),
        ("1,5;2,5\n3,5;4\n", {"x0": [1.5, 3.5], "x1": [2.5, 4]}),
        ("1,,\n2,,3\n", {"x0": [1, 2], "x1": [None, None], "x2": [None, 3]}),
        ("1,2,\n3,4,\n", {"x0": [1, 3], "x1": [2, 4]}),
        ("p,x\ne,x\np,y\n", {"x0": ["p", "e", "p"], "x1": ["x", "x", "y"]}),
        ("Title\n\n1,2,5\n3,4,6\n", {"x0": [1, 3], "x1": [2, 4], "x2": [5, 6]}),
    ],
)
def test_no_header(read, content, expected):
    assert read(content) == expected


@pytest.mark.parametrize(
    "content",
    [
        "0,1,2\n5,6,7\n8,9,3\n",
        "land,2019,2020\nPeru,5,6\nChad,7,8\n",
        "ham,hello\nspam,win\nham,bye\n",
        "1.5,oops,2\n2.5,3,4\n3.5,4,5\n",
    ],
)
def test_a_doubtful_first_row_is_settled_by_the_option(read, refusal, content):
    assert "--no-header" in refusal(content)
    first = content.partition("\n")[0].split(",")
    assert list(read(content, header=True)) == first
    assert read(content, header=False, types={"x0": "text"}, columns=["x0"])["x0"][0] == first[0]


def test_wanted_names_settle_the_header(read):
    assert read("0,1\n5,6\n", columns=["1", "0"]) == {"1": [6], "0": [5]}


def test_a_doubtful_title_is_settled_by_the_option(read, refusal):
    content = "People\nname,town\nAda,London\n"
    assert "line 1 ('People')" in refusal(content)
    assert read(content, header=True) == {"name": ["Ada"], "town": ["London"]}


def test_details_above_two_columns(read):
    assert read("Source:,me\n\nname,town\nAda,Rome\n") == {"name": ["Ada"], "town": ["Rome"]}


def test_an_empty_row_among_the_first_rows_loses_none(read):
    assert read("name,n\nAda,1\n\nBob,2\nCy,3\n")["name"] == ["Ada", "Bob", "Cy"]
    assert read("name,town\nAda,Rome\n\nBob,Oslo\n")["name"] == ["Ada", "Bob"]
    assert read("name,n,m\nAda,,1\n\nBob,2,3\n")["name"] == ["Ada", "Bob"]


def test_an_unnamed_column_is_named_by_position(read):
    with pytest.warns(DataWarning, match="'x0'"):
        assert read(",a\n0,5\n1,6\n") == {"x0": [0, 1], "a": [5, 6]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a,b\n", "no rows"),
        ("a,b\n-,-\n1,2\n", "line 2 holds only dashes"),
        ("Title\n\n1,2\n3,4\n", "one number under a name, or two"),
        ("a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 ('4, 5') has 2 cells"),
        ("a,b\nx,2\ny,3,4,5\nz,6\n", "line 3"),
        ("a,b,c\n1,x,\n2,y,z,\n3,w,\n", "line 3"),
        ("a,b\n1,x,2\n2,y,3\n", "line 2"),
        ('a,b\n"x\ny",1\nz\nw,2\n', "line 4"),
        ("a,b,a\n1,2,3\n", "columns 1 and 3 are both named 'a'"),
        ("a,b\n1,2\n3,4\na,b\n5,6\n", "line 4 repeats the column names"),
        ("a,b\nx,2\ny,3\n\nSource: me,\n", "line 5 ('Source: me') looks like a note"),
        ("a,b\nx,2\ny,3\nTotal,5\n", "line 4 looks like a row of totals"),
        ("a,b,c\nx,p,2\ny,q,3\nTotal:,,2.5\n", "totals"),
        ("a,b\nx,2\ny,3\nz,4\nw,1\n,10\n", "totals"),
        ("a,b\n1,2\n3,4\nTotal,6\n", "line 4 has 'Total'"),
        ("a,b\nmm,g\n1,2\n3,4\n", "line 2 has 'mm'"),
        ("a,b,c\n,,$\n1,x,2\n3,y,4\n", "line 2 has '$'"),
    ],
)
def test_a_broken_layout_is_refused(refusal, content, cause):
    assert cause in refusal(content)


def test_a_firm_named_total_is_data(read):
    assert read("firm,n\nShell,2\nBP,3\nTotal,4\n")["n"] == [2, 3, 4]


@pytest.mark.parametrize("separator", ["\t", " ", ",", ";"])
def test_the_row_names_of_r_are_left_out(read, separator):
    content = '"height" "kind"\n"1" 1.5 "low"\n"2" NA "low"\n"5" 7.5 "high"\n'
    expected = {"height": [1.5, None, 7.5], "kind": ["low", "low", "high"]}
    assert read(content.replace(" ", separator)) == expected
    assert read(content.replace(" ", separator), types={"kind": "text"}) == expected


def test_row_names_without_quotes_may_be_a_column_that_lacks_its_name(read, refusal):
    content = "a b\ngene1 1.5 2\ngene2 2.5 3\n"
    for separator in "\t ":
        with pytest.warns(DataWarning, match="row names"):
            assert read(content.replace(" ", separator)) == {"a": [1.5, 2.5], "b": [2, 3]}
    assert "row names" in refusal(content.replace(" ", ","))
    assert "has 3 cells" in refusal("a\tb\nx\t1\t2\nx\t2\t3\n")


@pytest.mark.parametrize(
    "header",
    [
        "before,,after,,result\nmass,size,mass,size,",
        "before,before,after,after,result\nmass,size,mass,size,",
        "Trial\n\nbefore,,after,,result\nmass,size,mass,size,",
    ],
)
def test_a_header_of_two_rows_gives_joined_names(read, header):
    assert read(f"{header}\n1,2,3,4,ok\n5,6,7,8,bad\n", types={"result": "text"}) == {
        "before mass": [1, 5],
        "before size": [2, 6],
        "after mass": [3, 7],
        "after size": [4, 8],
        "result": ["ok", "bad"],
    }


def test_a_title_of_two_cells_is_no_part_of_the_names(read):
    assert list(read("Report,,,May\na,b,c,d\n1,2,3,4\n5,6,7,8\n")) == [*"abcd"]


def test_years_under_groups_are_names(read):
    content = "land,sales,,cost,\n,2019,2020,2019,2020\nPeru,1,2,3,4\nChad,5,6,7,8\n"
    assert list(read(content)) == ["land", "sales 2019", "sales 2020", "cost 2019", "cost 2020"]
