import numpy as np
import pandas as pd

from foldwise.data import limits
from foldwise.data.features import Features
from foldwise.data.new_rows import load_rows, load_rows_in_parts


def test_rows_and_findings_add_up_over_parts(read, save, monkeypatch):
    monkeypatch.setattr(limits, "PART_BYTES", 1000)
    monkeypatch.setattr(limits, "PART_ROWS", 250)
    lines = [f"C{at:05},{at * 37 % 101 / 4},{('red', 'blue', 'green')[at % 3]}" for at in range(2000)]
    labelled = (f"{line},{'ab'[at % 2]}" for at, line in enumerate(lines[:100]))
    schema = read("\n".join(["id,x,colour,label", *labelled])).schema
    lines[600], lines[1200], lines[1900] = "a,lots,pink", "b,few", "c,lots,grey"
    path = save("\n".join(["id,x,colour", *lines]))

    whole, parts = load_rows(path, schema), list(load_rows_in_parts(path, schema))
    assert len(parts) > 2
    features = Features.stacked([part.features for part in parts])
    np.testing.assert_array_equal(features.numbers, whole.features.numbers)
    np.testing.assert_array_equal(features.codes, whole.features.codes)
    pd.testing.assert_frame_equal(pd.concat([part.identifiers for part in parts], ignore_index=True), whole.identifiers)
    assert parts[-1].findings == whole.findings
    short, strays, unseen = (finding.message for finding in whole.findings)
    assert ("line 1202" in short, "3 cells" in strays, "2 of 2,000 rows" in unseen) == (True, True, True)
