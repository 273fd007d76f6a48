"""Serves fakesnow on a port, mended in the two places where version 5 of the driver refuses its answers."""

import sys
from importlib import import_module

import pyarrow
import uvicorn
from fakesnow import arrow
from starlette.responses import JSONResponse


class CompleteResponse(JSONResponse):
    def render(self, content):
        if "token" in (data := content.get("data") or {}):
            data |= {"masterToken": data["token"], "sessionId": 1}
        return super().render(content)


def timestamps_with_nulls(column, convert=arrow.timestamp_to_sf_struct):
    parts = convert(column)
    return pyarrow.StructArray.from_arrays(parts.flatten(), fields=list(parts.type), mask=parts.field(0).is_null())


arrow.timestamp_to_sf_struct = timestamps_with_nulls
server = import_module("fakesnow.server")  # A function of the same name hides the module.
server.JSONResponse = CompleteResponse
uvicorn.run(server.app, host="127.0.0.1", port=int(sys.argv[1]))
