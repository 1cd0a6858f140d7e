import codecs

import pytest

from tsetlinkit import DataWarning

WESTERN = [
    ["Köln", "Düsseldorf", "Gießen"],
    ["España", "Málaga", "Logroño"],
    ["Orléans", "Besançon", "Nîmes"],
    ["São Paulo", "Brasília", "Belém"],
    ["Tromsø", "Ålesund", "Bærum"],
    ["Forlì", "Cantù", "città"],
    ["Café", "Bar"],
    ["“large”", "30 °C or more"],
]
OTHERS = [
    ("cp1251", ["Москва и область", "Нижний Новгород"]),
    ("cp1254", ["Eskişehir", "Muğla", "İstanbul", "Şanlıurfa"]),  # noqa: RUF001
    ("cp932", ["東京都のデータ", "大阪府のお客さま"]),
    ("gb18030", ["北京市的数据", "上海市的客户", "广东省"]),
]
HUNGARIAN = ["Győr", "Pécs", "Hódmezővásárhely"]


def table(words):
    return "place,n\n" + "".join(f"{word},{row}\n" for row, word in enumerate(words))


@pytest.mark.parametrize("encoding", ["8", "8-sig", "16", "16-le", "16-be", "32", "32-le", "32-be"])
def test_unicode_is_read_without_a_warning(read, encoding):
    for words in WESTERN[0], HUNGARIAN, OTHERS[0][1], OTHERS[2][1]:
        assert read(table(words).encode(f"utf-{encoding}"))["place"] == words


@pytest.mark.parametrize(("encoding", "words"), [("cp1252", words) for words in WESTERN] + OTHERS)
def test_a_code_page_is_read_with_a_warning_that_shows_a_cell(read, encoding, words):
    content = table(words).encode(encoding)
    with pytest.warns(DataWarning, match=f"{encoding}, which gives '{words[0]}'.*--encoding"):
        assert read(content)["place"] == words
    assert read(content, encoding=encoding)["place"] == words


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1250", HUNGARIAN), ("cp1253", ["Αθήνα", "Πάτρα"]), ("cp949", ["서울특별시", "부산"])],
)
def test_no_wrong_guess_is_silent(read, encoding, words):
    content = table(words).encode(encoding)
    with pytest.warns(DataWarning, match="--encoding"):
        read(content)
    assert read(content, encoding=encoding)["place"] == words


def test_a_stray_byte_in_utf_8(read, refusal):
    content = table(WESTERN[0]).encode() + b"\xff,3\n"
    with pytest.warns(DataWarning, match="not UTF-8"):
        read(content)
    assert "line 5 is not valid utf-8" in refusal(content, encoding="utf-8")


def test_an_accent_beyond_the_head_asks_for_the_encoding(read, refusal, monkeypatch):
    monkeypatch.setattr("tsetlinkit._tables.source._HEAD_BYTES", 50)
    content = table(["Bonn"] * 20 + ["Köln"]).encode("cp1252")
    assert "line 22 is not valid utf-8 text. Correct it, or give encoding=" in refusal(content)
    assert read(content, encoding="cp1252")["place"][-1] == "Köln"


@pytest.mark.parametrize("encoding", ["latin-0-1", "hex", "unicode_escape"])
def test_an_encoding_that_gives_no_text(refusal, encoding):
    assert "Give one such as utf-8" in refusal(b"a,b\n\\ud800,1\n", encoding=encoding)


def test_a_byte_order_mark_before_a_quote(read):
    assert read(codecs.BOM_UTF8 + b'"a,1",b\n1,2\n', encoding="utf-8") == {"a,1": [1], "b": [2]}
