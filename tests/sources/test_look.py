"""What `add` learns from an address."""

import pytest

from autoupdate.git.repository import Git
from autoupdate.git.tree import Tree
from autoupdate.snapshot.settings import Settings
from autoupdate.sources.look import look
from tests.compare.samples import zipped
from tests.sources.services import ArcGis
from tests.support.repo import table
from tests.support.web import Reply


@pytest.fixture
def see(repo, monkeypatch):
    monkeypatch.chdir(repo.root)
    return lambda **block: look(Settings(name="D", **block), Tree(Git.find(), None), "data", repo.folder / "tmp")


def test_a_page_leads_to_an_archive_and_that_to_its_members(see, publisher):
    url = publisher.publish(
        "list", '<html><a href="/">Home</a><a href="d-2030-01.zip">Old</a><a href="d-2030-02.zip">New</a>'
    )
    publisher.publish("d-2030-02.zip", zipped({"2030-02/stops.txt": table()}))
    page = see(url=url)
    [link] = page.choices
    assert (page.kind, link.label, link.settings) == ("page", "New: d-2030-02.zip", {"link": r"/d-\d+-\d+\.zip$"})
    archive = see(url=url, **link.settings)
    [member] = archive.choices
    assert (archive.kind, member.name, member.settings) == ("archive", "stops.txt", {"extract": "stops.txt"})


def test_of_data_only_the_name_is_fetched(see, publisher):
    sent = []

    def endless():
        while len(sent) < 200:
            sent.append(1)
            yield b"1,2\n" * 250_000

    named = {"Content-Disposition": 'attachment; filename="../../fires.csv"'}
    found = see(url=publisher.publish("export", lambda _: Reply(endless(), 200, named)))
    assert (found.kind, found.name) == ("data", "fires.csv") and len(sent) < 50


def test_an_arcgis_service_shows_its_layers(see, publisher):
    layer = ArcGis(publisher, count=3)
    for url in (layer.url, layer.url.removesuffix("/0")):
        [choice] = see(url=url).choices
        assert (choice.name, choice.settings) == ("street_trees.csv", {"api": {"url": layer.url, "paging": "arcgis"}})
