"""Prints, for each batch, whether Evidently finds drift in the data set and in any column.

It runs in Evidently's own environment, if need be: ``TIME FITTED.csv BATCH.csv ...``.
"""

import sys
import warnings

if __name__ == "__main__":
    import pandas as pd
    from evidently import Report
    from evidently.metrics import DriftedColumnsCount

    warnings.simplefilter("ignore")
    time, *paths = sys.argv[1:]
    fitted, *batches = (pd.read_csv(path) for path in paths)
    # It would see drift in the time of every batch, and it refuses a column that is always empty.
    unused = [time, *fitted.columns[fitted.isna().all()]]
    for batch in batches:
        frames = (frame.drop(columns=unused, errors="ignore") for frame in (batch, fitted))
        try:
            # The tests of DataDriftPreset, without a plot of each column.
            (metric,) = Report([DriftedColumnsCount()]).run(*frames).dict()["metrics"]
            share = metric["value"]["share"]
        except Exception:  # That would stop a pipeline too.
            share = 1
        print(int(share >= 0.5), int(share > 0))
