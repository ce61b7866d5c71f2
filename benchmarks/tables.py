#!/usr/bin/env python3
"""Compares Emberling's default model for a table, in int8, with LightGBM at its default settings.

    python benchmarks/tables.py FOLDER titanic=Survived ames=SalePrice --seeds 3

FOLDER holds NAME-train.csv.gz and NAME-test.csv.gz for each NAME=TARGET. It prints a Markdown table.
"""

import argparse
import io
import json
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from sklearn import metrics


@dataclass
class Score:
    """ROC-AUC, accuracy or RMSE, and for two classes F1."""

    metric: str
    value: float
    f1: float | None = None


def measure(truth: pd.Series, classes: list[str], predictions: pd.Series, probabilities: Any) -> Score:
    if not classes:
        return Score("RMSE", metrics.root_mean_squared_error(truth.astype(float), predictions.astype(float)))
    if len(classes) > 2:
        return Score("Accuracy", metrics.accuracy_score(truth, predictions))
    is_positive = truth == classes[1]
    auc = metrics.roc_auc_score(is_positive, probabilities)
    return Score("ROC-AUC", auc, metrics.f1_score(is_positive, predictions == classes[1]))


def trees(train: pd.DataFrame, test: pd.DataFrame, target: str, classes: list[str]) -> Score:
    """Text is a category, unless most of its values occur once, as those of a date or an ID do."""
    inputs = pd.concat([train, test]).drop(columns=target)
    for name in inputs.select_dtypes(exclude="number"):
        is_key = inputs[name].nunique() > len(inputs) / 50 and inputs[name].nunique() > 100
        inputs = inputs.drop(columns=name) if is_key else inputs.astype({name: "category"})
    inputs.columns = [f"column{index}" for index in range(inputs.shape[1])]
    known, new = inputs[: len(train)], inputs[len(train) :]
    if not classes:
        regressor = lightgbm.LGBMRegressor(verbose=-1).fit(known, train[target].astype(float))
        return measure(test[target], classes, pd.Series(regressor.predict(new)), None)
    model = lightgbm.LGBMClassifier(verbose=-1).fit(known, train[target])
    chances = np.asarray(model.predict_proba(new))[:, list(model.classes_).index(classes[1])]
    return measure(test[target], classes, pd.Series(model.predict(new)), chances)


def compare(program: str, folder: Path, name: str, target: str, seeds: int) -> str:
    def emberling(*arguments: object) -> str:
        return subprocess.run([program, *map(str, arguments)], capture_output=True, text=True, check=True).stdout

    paths = [folder / f"{name}-{part}.csv.gz" for part in ("train", "test")]
    train, test = (pd.read_csv(path, dtype={target: str}) for path in paths)
    scores, seconds, sizes = [], [], []
    for seed in range(seeds):
        with tempfile.TemporaryDirectory() as out:
            began = time.monotonic()
            run = json.loads(emberling("train", paths[0], "--target", target, "--seed", seed, "--out", out, "--json"))
            seconds.append(time.monotonic() - began)
            model, image = Path(out, "model.ckpt"), Path(out, "model.emb")
            emberling("export", model, "--precision", "int8", "--board", "mps2-an386", "--out", image)
            sizes.append(image.stat().st_size)
            lines = io.StringIO(emberling("score", model, "--precision", "int8", "--data", paths[1]))
        answers = pd.read_csv(lines, dtype={"prediction": str})
        scores.append(measure(test[target], run["classes"], answers["prediction"], answers.get("probability")))
    peer = trees(train, test, target, run["classes"])
    values = [scores[0].value, float(np.mean([score.value for score in scores])), peer.value]
    f1 = "" if peer.f1 is None else f"{np.mean([score.f1 or 0 for score in scores]):.2f}, {peer.f1:.2f}"
    figures = [f"{value:,.0f}" if value >= 1000 else f"{value:#.4g}" for value in values]
    cells = [name, f"{len(train):,}", peer.metric, *figures, f1, f"{max(seconds):.0f}", f"{max(sizes) / 1024:.0f}"]
    return "| " + " | ".join(cells) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("tables", nargs="+", metavar="NAME=TARGET")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--program", default="emberling")
    arguments = parser.parse_args()
    print("| Table | Rows | Metric | Seed 0 | Mean | LightGBM | F1: mean, LightGBM | Seconds | KB |")
    print("| --- | ---: | --- | ---: | ---: | ---: | --- | ---: | ---: |")
    for name, target in (table.split("=", 1) for table in arguments.tables):
        print(compare(arguments.program, arguments.folder, name, target, arguments.seeds), flush=True)


if __name__ == "__main__":
    main()
