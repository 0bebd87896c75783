"""timed_call CONFIG OUT: prints the seconds that a job takes from Python, once its input is in memory.

It is run where the wheel is installed. The job "NMF" is scikit-learn's class, and saves its factors in OUT.
"""

import json
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import snmf
from bench.breadth.cases import least_seconds, loaded


def call_for(config: dict[str, Any], out: Path) -> Callable[[], object]:
    job, x = config.pop("job"), loaded(Path(config.pop("input")))
    if job == "factorize":
        if "weights" in config:
            config["weights"] = np.load(config["weights"])
        return lambda: snmf.factorize(x, **config)
    if job == "transform":
        w = np.load(config.pop("model"))
        return lambda: snmf.transform(x, w, **config)
    if job != "NMF":
        return lambda: snmf.run({"job": job, "input": x, **config})
    model = snmf.NMF(**config)
    out.mkdir()
    np.save(out / "H.npy", model.fit_transform(x.T).T)
    np.save(out / "W.npy", model.components_.T)
    return lambda: model.fit_transform(x.T)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    print(least_seconds(call_for(json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2]))))
