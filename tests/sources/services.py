"""Stand-ins for public services, which follow what their manuals say."""

import random

from tests.support.web import Reply


class ArcGis:
    """One feature layer. It caps every page, and keeps no order unless it is asked for one."""

    def __init__(self, publisher, count, name="Trees", pages=True, page_size=10):
        self.ids = list(range(1, 2 * count, 2))
        self._page_size = page_size
        self.before_page = lambda _offset: None
        self.miscount, self._pages = 0, pages
        path = f"arcgis/rest/services/{name}/FeatureServer"
        publisher.publish(path, Reply({"layers": [{"id": 0, "name": "Street trees"}], "tables": []}))
        self.url = publisher.publish(f"{path}/0", self._describe)
        publisher.publish(f"{path}/0/query", self._query)

    def _describe(self, request):
        if request.query.get("f") != "json":
            return Reply("<html><title>Layer: Street trees</title></html>")
        fields = [{"name": "FID", "type": "esriFieldTypeOID"}, {"name": "height", "type": "esriFieldTypeDouble"}]
        paging = {"supportsPagination": self._pages}
        return Reply(
            {
                "name": "Street trees",
                "fields": fields,
                "maxRecordCount": self._page_size,
                "advancedQueryCapabilities": paging,
            }
        )

    def _query(self, request):
        query = request.query
        if "where" not in query or ("resultOffset" in query and not self._pages):
            return Reply({"error": {"code": 400, "message": "Invalid query parameters."}})
        if "resultOffset" in query:
            self.before_page(int(query["resultOffset"]))
        ids = [each for each in self.ids if query["where"] == "1=1" or each > int(query["where"].removeprefix("FID>"))]
        if query.get("returnCountOnly") == "true":
            return Reply({"count": len(ids) + self.miscount})
        if query.get("orderByFields") != "FID":
            random.Random(request.target).shuffle(ids)
        if query.get("returnIdsOnly") == "true":
            return Reply({"objectIdFieldName": "FID", "objectIds": ids})
        if "objectIds" in query:
            ids = [each for each in ids if str(each) in query["objectIds"].split(",")]
        ids = ids[int(query.get("resultOffset", 0)) :]
        size = min(int(query.get("resultRecordCount", self._page_size)), self._page_size)
        more = {"exceededTransferLimit": True} if len(ids) > size else {}
        features = [self._feature(each, query["f"]) for each in ids[:size]]
        if query["f"] == "geojson":
            return Reply({"type": "FeatureCollection", "properties": more, "features": features})
        return Reply({"objectIdFieldName": "FID", "features": features, **more})

    def _feature(self, number, form):
        attributes = {"FID": number, "height": number + 0.5}
        if form == "geojson":
            point = {"type": "Point", "coordinates": [number, 50]}
            return {"type": "Feature", "id": number, "geometry": point, "properties": attributes}
        return {"attributes": attributes, "geometry": {"x": number, "y": 50}}
