"""The HTML report, used in a real browser."""

import csv
import io

import pytest
from click.testing import CliRunner

from autoupdate.cli import main
from autoupdate.compare import listings
from tests.support.browser import chromium

pytestmark = pytest.mark.slow

HOSTILE = "</script><img src=x onerror=alert(1)><!--"
TOWNS = [HOSTILE, *(f"Town {number}" for number in range(1, 20))]


def content(months, change=lambda town, month, visits: visits):
    rows = [
        [town, f"{month % 12 + 1:02}/28/{2024 + month // 12}", f"{change(town, month, 900 + 50 * place + month):,}"]
        for place, town in enumerate(TOWNS)
        for month in range(months)
    ]
    csv.writer(out := io.StringIO()).writerows([["town", "date", "visits"], *rows])
    return out.getvalue()


def revise(town, month, visits):
    if (town, month) == ("Town 7", 3):
        return visits * 3
    return visits + 1 if month >= 8 else visits


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def report(browser, tmp_path):
    """Opens the report. Afterwards, it must have had no error and asked for nothing but itself."""
    page, events = browser.new_page(), []
    page.set_default_timeout(20_000)
    page.on("pageerror", events.append)
    page.on("console", events.append)
    page.on("request", lambda request: request.url.endswith("/report.html") or events.append(request.url))

    def open_it():
        (tmp_path / "old.csv").write_text(content(14))
        (tmp_path / "new.csv").write_text(content(15, revise))
        old, new, target = (str(tmp_path / name) for name in ("old.csv", "new.csv", "report.html"))
        assert CliRunner().invoke(main, ["diff", old, new, "--html", target]).exit_code == 0
        page.goto(f"file://{target}")
        return page

    yield open_it
    page.close()
    assert events == []


def column(page, place):
    return page.locator(f".rows tbody td:nth-child({place})").all_inner_texts()


def test_every_changed_series_has_a_chart_and_the_worst_is_first(report):
    page = report()
    assert page.locator("figcaption").first.inner_text() == "Town 7 visits"
    assert page.locator("figure output").first.inner_text() == "2024-04-28: 1,253 → 3,759 (+200%)"
    page.get_by_role("button", name="Show more series").click()
    assert sorted(page.locator("figcaption b").all_inner_texts()) == sorted(TOWNS)
    assert page.locator("img").count() == 0
    page.locator(".charts").get_by_label("Search").fill("town 19")
    assert page.locator("figcaption b").all_inner_texts() == ["Town 19"]


def test_rows_can_be_searched_filtered_and_sorted(report):
    page = report()
    rows = page.locator(".rows")
    assert rows.get_by_role("status").inner_text() == "Showing 100 of 141 rows."
    assert column(page, 5)[0] == "1,253 → 3,759"

    rows.locator("[name=change]").select_option("added")
    assert set(column(page, 3)) == {"03/28/2025"}
    rows.get_by_role("button", name="visits").click()
    assert column(page, 5)[:3] == ["915", "965", "1,015"]
    rows.get_by_role("button", name="visits").click()
    assert column(page, 5)[0] == "1,865"

    rows.locator("[name=change]").select_option("")
    rows.get_by_label("Search").fill("onerror")
    assert set(column(page, 2)) == {HOSTILE}
    rows.get_by_role("button", name="date").click()
    assert [date[:2] for date in column(page, 3)] == ["09", "10", "11", "12", "01", "02", "03"]


def test_the_keyboard_reaches_charts_and_rows(report):
    page = report()

    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        pytest.fail(f"Tab never reached {selector}")

    tab_to("svg")
    page.keyboard.press("End")
    assert page.locator("figure output").first.inner_text() == "2025-03-28: 1,265, new"
    page.keyboard.press("ArrowLeft")
    assert page.locator("figure output").first.inner_text().startswith("2025-02-28: 1,263 → 1,264")
    tab_to("th button")
    page.keyboard.press("Enter")
    assert column(page, 1)[0] == "added"
    tab_to(".rows .more")
    page.keyboard.press("Enter")
    assert len(column(page, 1)) == 141


def test_light_and_dark(report):
    page = report()

    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() == "rgb(13, 17, 23)" != light
    page.get_by_label("Colours").select_option("light")
    assert background() == light


def test_the_cap_is_stated_and_keeps_each_kind_and_the_largest(report, monkeypatch):
    monkeypatch.setattr(listings, "MOST_ROWS", 30)
    page = report()
    assert "This page has 30 of the 141 changed rows" in page.inner_text(".rows")
    assert sorted(column(page, 1)) == ["added"] * 15 + ["revised"] * 15
    assert column(page, 5)[0] == "1,253 → 3,759"
