"""Every feature of an ArcGIS layer, in the order of its object ids, checked against the layer's own count."""

import re
from collections.abc import Iterator
from typing import Any, TypeGuard
from urllib.parse import urlsplit

from autoupdate.base.errors import UpdateError
from autoupdate.base.redact import safe_url
from autoupdate.sources.api import Api
from autoupdate.sources.api.all_pages import at_limit
from autoupdate.sources.api.page import HAS_MORE, TOTAL, read_json, read_page
from autoupdate.sources.api.paging import query_of, with_query
from autoupdate.sources.http.client import Client
from autoupdate.sources.job import Job
from autoupdate.tables.write import format_of

_OURS = ("f", "resultOffset", "resultRecordCount", "returnCountOnly", "returnIdsOnly", "orderByFields")
_LARGEST_PAGE = 2000
_IDS_IN_ONE_URL = 150
_EDITED = "It may have been edited meanwhile; the next run tries again."


def layer_url(url: str) -> str:
    """People copy a layer's address both with and without its /query."""
    parts = urlsplit(url)
    return parts._replace(path=parts.path.rstrip("/").removesuffix("/query"), fragment="").geturl()


def describe(client: Client) -> dict[str, Any]:
    """What a layer or a whole service says about itself."""
    body = read_json(client, with_query(layer_url(client.url), {"f": "json"})).body
    return body if isinstance(body, dict) else {}


class Layer:
    def __init__(self, job: Job, api: Api, client: Client) -> None:
        self._job, self._api, self._client = job, api, client
        self._origin = safe_url(layer_url(client.url))
        self._given = query_of(client.url)
        self._as_geojson = format_of(job.snapshot.name) == ".geojson"
        self.notes: list[str] = []
        self._facts = describe(client)
        self._id_field = self._find_id_field()

    def batches(self) -> Iterator[list[Any]]:
        total = self._count()
        taken = 0
        ids: set[str | None] = set()
        for number, features in enumerate(self._pages(total)):
            room = self._api.max_records - taken if number < self._api.max_pages else 0
            yield list(map(self._record, features[:room]))
            if len(features) > room:
                self.notes.append(at_limit(self._api, taken + room))
                return
            taken += len(features)
            ids.update(map(self._id_of, features))
        if None not in ids and len(ids) < taken:
            raise UpdateError(f"{self._origin} gave {taken - len(ids):,} features twice. {_EDITED}")
        # Features that were added since the first count come last, so they are no sign of a gap.
        if self._api.check_total and taken != total and taken != self._count():
            raise UpdateError(f"{self._origin} says it has {total:,} features but gave {taken:,}. {_EDITED}")

    def _pages(self, total: int) -> Iterator[list[Any]]:
        capabilities = self._facts.get("advancedQueryCapabilities")
        can_page = not isinstance(capabilities, dict) or capabilities.get("supportsPagination") is not False
        is_old = re.match(r"9\b|10$|10\.[012]", str(self._facts.get("currentVersion")))  # Paging came with 10.3.
        return self._by_offset(total) if can_page and not is_old else self._by_ids()

    def _by_offset(self, total: int) -> Iterator[list[Any]]:
        """Each page starts with the last feature of the one before, which shows that none slipped between them."""
        order = ",".join(filter(None, [self._given.get("orderByFields"), self._id_field]))
        if self._id_field.lower() in self._given.get("orderByFields", "").lower().replace(",", " ").split():
            order = self._given["orderByFields"]
        taken, size = 0, self._page_size()
        overlap: list[Any] = []
        while True:
            window = {"resultOffset": str(taken - len(overlap)), "resultRecordCount": str(size)}
            features, has_more = self._features({"orderByFields": order, **window})
            if features[: len(overlap)] != overlap:
                raise UpdateError(f"the pages of {self._origin} don't fit together. {_EDITED}")
            fresh = features[len(overlap) :]
            taken += len(fresh)
            yield fresh
            if not features or (not has_more and (taken >= total or not fresh)):
                return
            overlap = features[-1:] if len(features) > 1 else []

    def _by_ids(self) -> Iterator[list[Any]]:
        """Older services have no offsets, but list all their ids at once."""
        listed = read_page(self._job, self._client, self._query({"returnIdsOnly": "true"}), "objectIds").records
        ids = sorted(filter(_is_number, listed), key=int)
        size = min(self._page_size(), _IDS_IN_ONE_URL)
        for start in range(0, len(ids), size):
            features, _ = self._features({"objectIds": ",".join(ids[start : start + size])})
            yield sorted(features, key=lambda feature: int(self._id_of(feature) or 0))

    def _features(self, parameters: dict[str, str]) -> tuple[list[Any], bool]:
        url = self._query(parameters | ({"f": "geojson"} if self._as_geojson else {}))
        page = read_page(self._job, self._client, url, "features")
        if not all(isinstance(feature, dict) for feature in page.records):
            raise UpdateError(f"{self._origin} sent something other than features. Check `api.url`.")
        more = page.field(HAS_MORE)
        return page.records, bool(more and more.value is True)

    def _count(self) -> int:
        total = read_json(self._client, self._query({"returnCountOnly": "true"})).number(TOTAL, "count")
        if total is None:
            raise UpdateError(f"{self._origin} gave no count of its features. Check `api.url`.")
        return total

    def _query(self, parameters: dict[str, str]) -> str:
        parts = urlsplit(layer_url(self._client.url))
        url = parts._replace(path=f"{parts.path}/query").geturl()
        defaults = {name: value for name, value in (("where", "1=1"), ("outFields", "*")) if name not in self._given}
        return with_query(url, {**defaults, "f": "json", **parameters}, without=_OURS)

    def _page_size(self) -> int:
        allowed = self._facts.get("maxRecordCount")
        largest = min(int(allowed) or _LARGEST_PAGE, _LARGEST_PAGE) if _is_number(allowed) else _LARGEST_PAGE
        return min(self._api.page_size, largest) if "page_size" in self._api.model_fields_set else largest

    def _find_id_field(self) -> str:
        fields = [field for field in self._facts.get("fields") or () if isinstance(field, dict)]
        typed = [field.get("name") for field in fields if field.get("type") == "esriFieldTypeOID"]
        for name in (self._facts.get("objectIdField"), *typed):
            if name and isinstance(name, str):
                return name
        raise self._job.failure(
            f"{self._origin} is no feature layer. Give the address of one, which ends like /FeatureServer/0.",
            [f"/{number} ({name})" for number, name in layers_of(self._facts)],
        )

    def _id_of(self, feature: dict[str, Any]) -> str | None:
        """None where `outFields` leaves it out."""
        found = _attributes(feature).get(self._id_field, feature.get("id"))
        return found if _is_number(found) else None

    def _record(self, feature: dict[str, Any]) -> dict[str, Any]:
        if self._as_geojson:
            return feature
        geometry = {"geometry": feature["geometry"]} if feature.get("geometry") else {}
        if geometry.keys() & _attributes(feature).keys():
            raise UpdateError("the layer has a field called `geometry`. Save it as .geojson, or narrow `outFields`.")
        return _attributes(feature) | geometry


def layers_of(service: dict[str, Any]) -> list[tuple[str, str]]:
    """The number and name of each layer and table."""
    entries = [*(service.get("layers") or ()), *(service.get("tables") or ())]
    return [(str(entry.get("id")), str(entry.get("name"))) for entry in entries if isinstance(entry, dict)]


def _attributes(feature: dict[str, Any]) -> dict[str, Any]:
    attributes = feature.get("attributes") or feature.get("properties")
    return attributes if isinstance(attributes, dict) else {}


def _is_number(value: Any) -> TypeGuard[str]:
    """Our JSON reader keeps a number as its digits."""
    return isinstance(value, str) and value.isdecimal()
