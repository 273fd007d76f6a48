"""Reports say what changed, keep data inert, and keep private values out."""

import csv
import io
import json
import re

import pytest
from markdown_it import MarkdownIt
from rich.console import Console

from autoupdate.base.escape import block, code, plain
from autoupdate.compare import Finding
from autoupdate.compare.privacy import shown
from autoupdate.compare.story import tell
from autoupdate.report import diff_chart, diff_markdown, diff_terminal, diff_words, html
from tests.compare.samples import HEADER, ROWS, as_csv, revised, zipped

HOSTILE = [
    "@someone",
    "fixes #1",
    "GH-1 www.example.org :tada:",
    "a|b\\|c",
    "`",
    "``` @x ``",
    "” @someone “",
    "</details></script><img src=x>",
    "[link](https://example.org)",
    "x\n::error::y ##[error]z",
    "\n<!-- autoupdate:end -->\n",
    "\x1b[31m\r\u202e[bold]",
]
MARKDOWN = MarkdownIt("commonmark").enable("table")


def assert_inert(markdown):
    """Outside code there is nothing to act on, and no tag but ours."""
    assert "<!-- autoupdate" not in markdown
    for token in MARKDOWN.parse(markdown):
        if token.type == "html_block":
            assert re.fullmatch(r"<details><summary>[\w (),]+</summary>|</details>", token.content.strip())
        for child in token.children or []:
            assert child.type not in ("html_inline", "link_open", "image")
            assert child.type == "code_inline" or not re.search(r"[@#`]|GH-|www\.|:tada:", child.content)


def terminal(comparison, show_values):
    Console(file=(out := io.StringIO()), width=100).print(diff_terminal.render(comparison, "data", show_values))
    return out.getvalue()


def markdown(comparison, show_values):
    findings = [diff_markdown.finding(finding, show_values) for finding in comparison.findings]
    story = diff_markdown.prose(" ".join(tell(shown(comparison, show_values))))
    details = diff_markdown.details(comparison, show_values, 60_000)
    charts = diff_chart.few_charts([("data", shown(comparison, show_values))])
    return "\n\n".join([diff_words.summary(comparison), *findings, story, *charts, details])


def page(comparison, show_values):
    return html.render("Title", [("data", comparison, show_values)])


@pytest.mark.parametrize("text", HOSTILE)
def test_escapes(text):
    table = f"| a | b |\n|---|---|\n| {code(text)} | last |"
    assert_inert(table)
    assert "<td>last</td>" in MARKDOWN.render(table)
    assert [token.type for token in MARKDOWN.parse(block(text) + "\n\nafter")][:2] == ["fence", "paragraph_open"]
    assert_inert(block(text))
    assert_inert(diff_markdown.finding(Finding("hold", "any", f"Saw {text} here.", (text,)), True))
    assert not re.search(r"::\w|##\[|[\x1b\r\u202e]", plain(text))


@pytest.mark.parametrize("text", HOSTILE)
def test_hostile_names_and_cells_stay_text(diff, text):
    def content(header, rows):
        csv.writer(out := io.StringIO()).writerows([header, *rows])
        return out.getvalue()

    rows = [[f"{text}{row[0]}", *row[1:], text] for row in ROWS]
    old = content([f"{text}1", "year", f"{text}2", f"{text}3"], rows)
    new = content(
        [f"{text}1", "year", f"{text}2", f"{text}4"],
        [[*row[:2], row[2] + 1, text] for row in rows[4:]] + [[text, 2020, text, 1]],
    )
    members = [zipped({f"{text}.csv": table, f"{text}.txt": f"{note}\n{text}"}) for table, note in ((old, 1), (new, 2))]
    comparison = diff(*members, "data.zip", profile=True)

    assert comparison.tables[0].revisions
    assert_inert(markdown(comparison, True))
    assert not re.search(r"::\w|##\[|[\x1b\r\u202e]", terminal(comparison, True))
    assert "<img" not in page(comparison, True)


@pytest.mark.parametrize("render", [markdown, terminal, page, lambda result, show: json.dumps(result.to_json(show))])
@pytest.mark.parametrize("header", [HEADER, None], ids=["header", "no header"])
def test_without_show_values_only_counts_and_names_appear(diff, render, header):
    rows = [[f"secret {row[0]}", row[1], 77000 + row[2]] for row in ROWS]
    old = {"a.csv": "secret title\n" + as_csv(rows, header), "notes.txt": "secret one"}
    new = {
        "a.csv": "secret title\n" + as_csv([*revised(rows[4:], value="secret"), rows[5]], header),
        "notes.txt": "secret two",
    }
    comparison = diff(old, new, "data", profile=True)
    assert "secret" in render(comparison, True)
    assert not re.search(r"secret|77\d\d\d", render(comparison, False))


def test_the_pull_request_text(diff):
    comparison = diff(as_csv(), as_csv([*revised(value=47)[1:], ["Land A", 2024, 50]]))
    text = markdown(comparison, True)
    assert diff_words.summary(comparison) == "+1 row, −1 row, 1 revised"
    assert "Key (inferred): `country`, `year`." in text
    assert "| `value` | 1 | 100% | +100% |" in text
    assert "| `Land A, 2023` | `value` | `23.5` | `47` | +100% |" in text
    assert "| `Land A` | `2020` |" in text
    assert 'x-axis ["2021", "2022", "2023", "2024"]' in text
    assert "line [21.5, 22.5, 47, 50]\n    line [21.5, 22.5, 23.5]\n" in text


def test_details_are_cut_at_whole_sections(diff):
    old, new = ({f"{n}.csv": as_csv(rows) for n in range(4)} for rows in (ROWS, revised()))
    comparison = diff(old, new, "data")
    whole = diff_markdown.details(comparison, True, 10**6)
    for budget in range(0, len(whole), 37):
        text = diff_markdown.details(comparison, True, budget)
        assert len(text) <= budget
        assert set(text.split("\n\n")[:-1]) <= set(whole.split("\n\n"))
    assert diff_markdown.details(comparison, True, 600).count("1 revised") == 4


def test_the_ignore_line_is_offered(diff):
    assert "ignore: {row_order: true}" in diff_markdown.how_to_ignore(diff(as_csv(), as_csv(ROWS[::-1])).ignore)


def test_other_text_gets_a_line_diff_and_other_files_a_size(diff):
    assert "-two\n+three" in diff_markdown.details(diff("one\ntwo\n", "one\nthree\n", "notes.txt"), True, 1000)
    assert diff_words.summary(diff(b"\0a", b"\0bc", "data.bin")) == "2 bytes → 3 bytes, compared by bytes"


def test_the_page_has_profiles_and_every_series(diff):
    comparison = diff(
        as_csv(), as_csv([[*row[:2], "" if row == ROWS[0] else row[2] * 2] for row in ROWS]), profile=True
    )
    value = comparison.tables[0].profiles[2]
    assert (value.old.nulls, value.old.distinct, value.old.least, value.old.greatest) == (0, 20, "20.5", "423.5")
    assert (value.new.nulls, value.new.distinct, value.new.least, value.new.greatest) == (1, 19, "43.0", "847.0")
    text = page(comparison, True)
    series = json.loads(re.search(r'application/json">(.*?)</script>', text)[1])
    assert sorted(each["entity"] for each in series) == [f"Land {name}" for name in "ABCDE"]
    assert not re.search(r"https?://|src=", text.replace("http://www.w3.org/2000/svg", ""))


def test_the_chart_shows_the_stretch_that_changed(diff):
    old = [[f"2025-W{week}", week + 0.5] for week in range(1, 51)]
    comparison = diff(as_csv(old, ["week", "cases"]), as_csv(revised(old, 47), ["week", "cases"]))
    weeks = re.findall(r"2025-W(\d+)", re.search("x-axis.*", markdown(comparison, True))[0])
    assert weeks == [str(week) for week in range(43, 51)]


@pytest.mark.parametrize("render", [markdown, terminal, page])
def test_without_show_values_no_name_appears_that_nobody_accepted(diff, render):
    old = {"a.csv": as_csv()}
    new = {
        "a.csv": as_csv([[*row, 1] for row in ROWS], [*HEADER, "secret column"]),
        "secret table.csv": as_csv(ROWS, ["secret a", "secret b", "secret c"]),
        "secret file.bin": b"\0",
    }
    comparison = diff(old, new, "data", profile=True)
    assert "secret" in render(comparison, True)
    assert "secret" not in render(comparison, False)


@pytest.mark.parametrize("render", [terminal, page])
def test_what_was_not_checked_is_not_headed_pass(diff, render):
    comparison = diff(b"\0a", b"\0bc", "data.bin")
    text = " ".join(render(comparison, True).split())
    assert "not checked" in text.lower()
    assert comparison.not_checked[-20:] in text
    assert not re.search(r"PASS|>Pass<", text)
