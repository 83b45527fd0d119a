"""The saved models in tests/store/saved, fitted to synthetic data, that every release must open.

After adding a model or raising its ``version``, run this file to add its example. It never
replaces one: if an old file stops opening, or its curves change, mend the reading code.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from intervalbench.data.simulations import observe_at_visits
from intervalbench.models.registry import BUILT_IN, make_model
from intervalbench.store.saved_model import FORMAT_VERSION, save_model

FOLDER = Path(__file__).parent / "store" / "saved"
SMALL = {"hidden": (4,), "max_epochs": 3, "n_folds": 2, "n_estimators": 5}
SMALL["members"] = ["cox-ridge", {"model": "rf-i", "params": {"n_estimators": 5}}]
NEW_ROWS = pd.DataFrame({"site": ["b", None, "c"], "age": [-1.0, 0.5, np.nan]})
TIMES = [0.3, 0.8, 1.5]


def example(name):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.normal(size=80), "site": rng.choice(["a", "b", "c"], 80)})
    time = rng.weibull(2, 80) * np.exp(-0.5 * X["age"].to_numpy() - 0.5 * (X["site"] == "b"))
    X.loc[:4, "age"] = np.nan
    model = make_model(name)
    model.set_params(**{key: SMALL[key] for key in model.get_params().keys() & SMALL})
    return model.fit(X, observe_at_visits(time.to_numpy(), np.full(80, 5), 0.3, rng))


def path_of(name):
    return FOLDER / f"format-{FORMAT_VERSION}-{name}-{make_model(name).version}.model"


if __name__ == "__main__":
    for name in (name for name in BUILT_IN if not path_of(name).exists()):
        model = example(name)
        save_model(model, path_of(name), {"survival": model.predict_survival(NEW_ROWS, TIMES)})
        print(f"Added {path_of(name).name}")
