"""The peers of `check`, which need an older Python and run in environments of their own.

    PYTHON benchmarks/check_peers.py deepchecks|cleanlab|ydata FOLDER

Each Parquet file of the folder has its target in `label__`. Their results are printed as JSON.
"""

import json
import os
import sys
import time
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd

os.environ |= {"DISABLE_LATEST_VERSION_CHECK": "1", "YDATA_PROFILING_NO_ANALYTICS": "True"}
os.environ |= {"DISABLE_DEEPCHECKS_ANONYMOUS_TELEMETRY": "1"}


def deepchecks(frame):
    """The columns whose predictive power passes the default bound."""
    from deepchecks.tabular import Dataset
    from deepchecks.tabular.checks import FeatureLabelCorrelation

    text = [name for name in frame.columns[:-1] if frame[name].dtype.kind not in "fiu"]
    frame = frame.astype(dict.fromkeys(text, object))
    kind = "regression" if frame["label__"].dtype.kind == "f" else "multiclass"
    data = Dataset(frame, label="label__", cat_features=text, label_type=kind)
    return [
        name for name, power in FeatureLabelCorrelation().run(data).value.items() if power >= 0.8
    ]


def cleanlab(frame):
    """The listed rows, worst first, and the CPU seconds."""
    from cleanlab.filter import find_label_issues
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.model_selection import StratifiedKFold, cross_val_predict

    y = pd.factorize(frame.pop("label__"))[0]
    started = time.process_time()
    X, folds = pd.get_dummies(frame).to_numpy(float), StratifiedKFold(shuffle=True, random_state=0)
    model = HistGradientBoostingClassifier(random_state=0)
    chances = cross_val_predict(model, X, y, cv=folds, method="predict_proba")
    rows = find_label_issues(y, chances, return_indices_ranked_by="self_confidence", n_jobs=1)
    return np.asarray(rows).tolist(), time.process_time() - started


def ydata(frame):
    """CPU seconds of the default report."""
    from ydata_profiling import ProfileReport

    started = time.process_time()
    ProfileReport(frame, progress_bar=False).to_html()
    return time.process_time() - started


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with redirect_stdout(sys.stderr):
        files = sorted(Path(sys.argv[2]).glob("*.parquet"))
        results = [globals()[sys.argv[1]](pd.read_parquet(file)) for file in files]
    print(json.dumps(results))
