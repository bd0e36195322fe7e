import pytest

from ...kit import SetupError
from ..opening import open_database

CLEAN = "Name,Zip,Unit Price,Sold\nCafé,0150,1200.5,3\nRug,5003,7.25,\n"


def read(folder, content, encoding="utf-8"):
    (folder / "Sales 2025.csv").write_bytes(content.encode(encoding))
    return open_database(folder / "Sales 2025.csv").query("SELECT * FROM sales_2025")


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        (CLEAN, "utf-8"),
        (CLEAN.replace("\n", "\r\n"), "utf-8-sig"),
        (CLEAN.replace(",", "\t"), "utf-16"),
        (CLEAN.replace(",", ";").replace(".", ","), "cp1252"),
        (f"Our sales,,,\n,,,\n{CLEAN}\n,,,\n", "utf-8"),
        (CLEAN.replace("1200.5", '"1,200.50"').replace(",\n", ",N/A\n"), "utf-8"),
    ],
)
def test_a_file_gives_the_same_table_however_it_was_saved(tmp_path, content, encoding):
    table = read(tmp_path, content, encoding)
    assert table.columns == ["name", "zip", "unit_price", "sold"]
    assert table.rows == [["Café", "0150", 1200.5, 3], ["Rug", "5003", 7.25, None]]


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$1,200.50", "($3)", "#DIV/0!"], [1200.5, -3, None]),
        (["\u22125", "7-", "1\u00a0000"], [-5, -7, 1000]),
        (["$5", "€5"], ["$5", "€5"]),
        (["31/01/2025", "02/03/2025"], ["2025-01-31", "2025-03-02"]),
        (["1/31/2025", "2/3/2025"], ["2025-01-31", "2025-02-03"]),
    ],
)
def test_amounts_and_dates_can_be_added_up_and_sorted(tmp_path, cells, values):
    rows = read(tmp_path, "id,value\n" + "".join(f'1,"{cell}"\n' for cell in cells)).rows
    assert [value for _, value in rows] == values


@pytest.mark.parametrize(
    ("content", "warning", "last"),
    [
        ("a,b\nx,1\ny,2\nTotal,3\n", "last row is a total", 2),
        ("a,b\nx,1\ny,2\nz,about 3\n", "column b is read as text", "about 3"),
        ("a,b\nx,01/02/2025\n", "the day or the month", "01/02/2025"),
    ],
)
def test_what_could_spoil_a_sum_gets_a_warning(tmp_path, content, warning, last):
    with pytest.warns(UserWarning, match=warning):
        assert read(tmp_path, content).rows[-1][1] == last


def test_every_column_gets_a_name_of_its_own(tmp_path):
    assert read(tmp_path, ",a,A,b\n1,2,3,4\n").columns == ["column", "a", "a_2", "b"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ('a,b\n1,2\n3,"four\n5,6\n', "line 3: a quote is not closed"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: it has more cells"),
        ("a,b\nx,1\n\nCities\nc,d\ny,2\n", "line 5: a second table starts here"),
        ("a;b\nx;1.234\ny;5\n", "column b: 1.234 may have decimals or thousands"),
    ],
)
def test_a_doubtful_file_is_refused(tmp_path, content, cause):
    with pytest.raises(SetupError, match=cause):
        read(tmp_path, content)


def test_a_folders_files_can_be_joined(tmp_path):
    (tmp_path / "people.csv").write_text("id,name\n1,Ann\n2,Bo\n")
    (tmp_path / "pets.TSV").write_text("owner\tpet\n2\tcat\n")
    joined = open_database(tmp_path).query("SELECT name, pet FROM people JOIN pets ON id = owner")
    assert joined.rows == [["Bo", "cat"]]


@pytest.mark.parametrize(
    ("city", "encoding"), [("Wrocław", "cp1250"), ("Θεσσαλονίκη", "cp1253"), ("Москва", "cp1251")]
)
def test_another_code_page_is_refused_and_not_read_as_western(tmp_path, city, encoding):
    with pytest.raises(SetupError, match="Save it as UTF-8"):
        read(tmp_path, "city,staff\n" + "Leeds,4\n" * 100 + f"{city},5\n", encoding)
