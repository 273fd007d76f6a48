"""Evidently's verdicts, with the tests that it generates from the last version. Reads pairs of paths on stdin."""

import json
import sys
import warnings

import pandas as pd
from evidently import Report
from evidently.presets import DataSummaryPreset


def is_stopped(old: str, new: str) -> bool:
    try:
        reference, current = (pd.read_csv(path, sep="\t" if path.endswith(".tsv") else ",") for path in (old, new))
        tests = Report([DataSummaryPreset()], include_tests=True).run(current, reference).dict()["tests"]
    except Exception:  # A file that it can't get through would stop a pipeline too.
        return True
    return any("FAIL" in str(test["status"]).upper() for test in tests)


warnings.simplefilter("ignore")
print(json.dumps([is_stopped(old, new) for old, new in json.load(sys.stdin)]))
