"""AutoGluon's default models on one thread, bagged over five folds and ensembled.

It pins its own versions of shared libraries, so it runs in another environment: FOLDWISE_AUTOGLUON names that Python.
"""

import json
import os
import pickle
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

PYTHON = os.environ.get("FOLDWISE_AUTOGLUON")
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")

SCRIPT = """
import json, pickle, time
import catboost, fastai.tabular.all, lightgbm, pandas, xgboost  # before the clock starts
from autogluon.tabular import TabularPredictor
*tables, metric = pickle.load(open("question", "rb"))
train, test = map(pandas.DataFrame, tables)
start = time.process_time()
predictor = TabularPredictor("target", eval_metric=metric, path="models", verbosity=0).fit(
    train, num_bag_folds=5, num_cpus=1, num_gpus=0, raise_on_model_failure=True,
    ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
)
answers = predictor.predict_proba(test).sort_index(axis=1) if predictor.can_predict_proba else predictor.predict(test)
json.dump([answers.to_numpy().tolist(), time.process_time() - start, predictor.model_names()], open("answer", "w"))
"""


def fit_and_predict(X, y, X_test, metric):
    """Its answers for the test rows, with probabilities in the classes' order, its processor time, and its models."""
    with TemporaryDirectory() as folder:
        tables = [table.to_dict("list") for table in (X.assign(target=y), X_test)]  # which any pandas reads
        Path(folder, "question").write_bytes(pickle.dumps([*tables, metric]))
        subprocess.run([PYTHON, "-I", "-c", SCRIPT], cwd=folder, env=os.environ | ONE_THREAD, check=True)
        return json.loads(Path(folder, "answer").read_text())
