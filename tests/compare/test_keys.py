import pytest

from tests.compare.samples import HEADER, ROWS, as_csv, counts, reasons, revised, workbook

pytestmark = pytest.mark.usefixtures("any_size")


def test_cells_compare_as_text(diff):
    (table,) = diff("id,region,zip\na,NA,01001\nb,EU,02002\n", "id,region,zip\na,,1001\nb,EU,02002\n").tables
    assert {(revision.old, revision.new) for revision in table.revisions} == {("NA", None), ("01001", "1001")}


def test_rows_whose_key_repeats_compare_as_a_multiset(diff):
    comparison = diff("id,v\na,1\na,2\nb,3\n", "id,v\na,9\na,2\nb,4\n", key=("id",))
    assert (counts(comparison), reasons(comparison)) == ((1, 1, 1), [])


def test_with_no_key_rows_compare_as_a_multiset(diff):
    comparison = diff("kind,v\na,1\na,1\na,2\n", "kind,v\na,1\na,2\na,2\n")
    assert (comparison.tables[0].key, counts(comparison)) == ((), (1, 1, 0))


def test_a_key_that_only_the_first_rows_suggest_is_corrected(diff):
    rows = [[f"place {number}", year, number + 0.5] for year in (2020, 2021) for number in range(1500)]
    comparison = diff(as_csv(rows), as_csv(revised(rows, 2000)))
    assert (comparison.tables[0].key, counts(comparison)) == (("country", "year"), (0, 0, 1))


def test_blank_cells_do_not_hide_the_key_of_a_table_that_is_sorted_by_date(diff):
    rows = [[f"place {n}", year, "" if n % 3 else n + 0.5] for year in (2020, 2021) for n in range(1500)]
    comparison = diff(as_csv(rows), as_csv(revised(rows, 2001)))
    assert (comparison.tables[0].key, counts(comparison)) == (("country", "year"), (0, 0, 1))


def test_a_second_year_widens_the_key(diff):
    rows = [[f"place {number}", year, number + 0.5] for year in (2020, 2021) for number in range(15)]
    comparison = diff(as_csv(rows[:15]), as_csv(rows))
    assert (comparison.tables[0].key, reasons(comparison)) == (("country", "year"), [])


def test_a_row_number_is_no_key(diff):
    old, new = (as_csv([[n, *row] for n, row in enumerate(rows)], ["", *HEADER]) for rows in (ROWS, ROWS[1:]))
    assert diff(old, new).tables[0].key == ("country", "year")


def test_keys_by_table(diff):
    old, new = (workbook({"A": [HEADER, *rows], "B": [HEADER, *rows]}) for rows in (ROWS, revised()))
    tables = diff(old, new, "data.xlsx", key={"B": ("value",)}).tables
    assert [(table.name, table.key) for table in tables] == [("A", ("country", "year")), ("B", ("value",))]


def test_a_key_that_names_no_column_is_held(diff):
    comparison = diff(as_csv(), as_csv(revised()), key=("nation",))
    assert (reasons(comparison), counts(comparison)) == ([("hold", "key")], (0, 0, 1))


def test_column_names_are_never_sql(diff):
    header = ['a"; drop table old_rows; --', "it's", 'A"; DROP TABLE OLD_ROWS; --']
    assert counts(diff(as_csv(header=header), as_csv([*revised(), ["Land F", 2020, 1]], header))) == (1, 0, 1)


def test_no_column_in_common(diff):
    comparison = diff("a,b\nx,1\ny,2\n", "c,d\nx,1\n")
    assert (reasons(comparison)[0], counts(comparison)) == (("hold", "schema"), (0, 1, 0))


@pytest.mark.parametrize("key", [("id",), ()])
def test_hundreds_of_columns(diff, key):
    header = ["id" if key else "kind", *(f"m{column}" for column in range(300))]
    old = [[f"r{row}" if key else "r", *(row + column + 0.5 for column in range(300))] for row in range(30)]
    new = [*revised(old, value=""), old[0]]
    new[5] = [*old[5][:200], "withheld", *old[5][201:]]
    comparison = diff(as_csv(old, header), as_csv(new, header), key=key)
    assert reasons(comparison) == [("hold", "column_type"), ("hold", "duplicates")]
    assert counts(comparison) == ((1, 0, 2) if key else (3, 2, 0))
    if key:
        revisions = {(revision.column, revision.old, revision.new) for revision in comparison.tables[0].revisions}
        assert revisions == {("m199", "204.5", "withheld"), ("m299", "302.5", None)}


def test_a_thousands_comma_beyond_the_sample_is_read_as_one(diff):
    rows = [[f"place {number}", 2020, number % 900] for number in range(1200)]
    old, new = (as_csv(rows) + f'last,2020,"{value}"\n' for value in ("1,200", "9,600"))
    assert diff(old, new).tables[0].moved[0].largest_change == 7
