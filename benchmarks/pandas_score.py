#!/usr/bin/env python3
"""Scores a churn table with pandas and ONNX Runtime, and writes CSV to stdout as `emberling score` does.

Text columns are categories, and the network runs in batches on all cores. With `--arrow`, pyarrow reads and writes the
CSV in place of pandas, which is harder to beat. The scaling comes from the table's first rows, where a real pipeline
would load it; that changes the scores a little, and the work not at all.
"""

import argparse
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import onnxruntime as ort
import pandas as pd
import pyarrow as pa
import pyarrow.csv
from churn_features import churn_features

TYPES = {"customerID": "str", **dict.fromkeys(("SeniorCitizen", "tenure", "MonthlyCharges", "TotalCharges"), "float32")}
SCALING_ROWS = 7043
BATCH = 4096  # small enough for the activations to stay in the cache


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path, help="the churn network as ONNX, from standardized features to a logit")
    parser.add_argument("table", type=Path)
    parser.add_argument("--arrow", action="store_true")
    args = parser.parse_args()

    if args.arrow:
        options = pyarrow.csv.ConvertOptions(null_values=["", " "], auto_dict_encode=True)
        table = pyarrow.csv.read_csv(args.table, convert_options=options).to_pandas()
    else:
        table = pd.read_csv(args.table, dtype=defaultdict(lambda: "category", TYPES), na_values=" ")
    features = churn_features(table, table["MonthlyCharges"][:SCALING_ROWS].quantile(0.75)).to_numpy(np.float32)
    mean, deviation = features[:SCALING_ROWS].mean(axis=0), features[:SCALING_ROWS].std(axis=0)

    session = ort.InferenceSession(args.model, providers=["CPUExecutionProvider"])
    batches = ((features[first : first + BATCH] - mean) / deviation for first in range(0, len(features), BATCH))
    logits = np.concatenate([session.run(None, {"features": batch})[0] for batch in batches]).ravel()
    scores = {
        "customerID": table["customerID"],
        "prediction": pd.Categorical.from_codes((logits > 0).astype(np.int8), ["No", "Yes"]),
        "probability": 1 / (1 + np.exp(-logits)),
    }
    if args.arrow:
        pyarrow.csv.write_csv(pa.table(scores), sys.stdout.buffer)
    else:
        pd.DataFrame(scores).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    main()
