"""Keeps the stable columns of the USGS catalogue, so that only a real revision is a change."""

import csv
import io
import os
from pathlib import Path
from urllib.request import urlopen

URL = "https://earthquake.usgs.gov/fdsnws/event/1/query?format=csv&starttime=2000-01-01&minmagnitude=7"
COLUMNS = ["id", "time", "latitude", "longitude", "depth", "mag", "place"]

with urlopen(URL, timeout=120) as response:
    events = list(csv.DictReader(io.StringIO(response.read().decode())))

with Path(os.environ["AUTOUPDATE_OUTPUT"]).open("w", newline="", encoding="utf-8") as output:
    writer = csv.DictWriter(output, COLUMNS, extrasaction="ignore")
    writer.writeheader()
    writer.writerows(sorted(events, key=lambda event: (event["time"], event["id"])))
