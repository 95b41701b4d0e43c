"""Threads, forks and Ctrl-C. Each runs in an interpreter of its own."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from common import assert_same, regression
from sklearn import linear_model

from ridge_rs import Ridge, RidgeCV

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc and forks")

PRELUDE = """
import os, signal, threading
from pathlib import Path
import numpy as np
from ridge_rs import *

def pool():
    return [t for t in Path("/proc/self/task").iterdir() if "ridge-" in (t / "comm").read_text()]

X = np.random.default_rng(0).normal(size=(20_000, 40))
y = X.sum(axis=1)
"""


def run(script):
    subprocess.run([sys.executable, "-c", PRELUDE + script], check=True, timeout=120)


def test_threads_start_only_for_large_work_and_again_after_a_fork():
    run("""
for name in ("OMP_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ.pop(name, None)
def everything(rows):
    BayesianRidge().fit(X[:rows, :10], y[:rows]).predict(X[:rows, :10], return_std=True)
    return RidgeCV(cv=3).fit(X[:rows], y[:rows]).coef_

before = len(os.listdir("/proc/self/task"))
Ridge().fit(X[:442, :10], y[:442]).predict(X[:442, :10])
Ridge(n_jobs=1).fit(X, y)
BayesianRidge(n_jobs=1).fit(X, y).predict(X, return_std=True)
assert len(os.listdir("/proc/self/task")) == before
expected = everything(20_000)
assert pool()
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(0 if np.array_equal(everything(20_000), expected) and pool() else 1)
assert os.waitpid(child, 0)[1] == 0
""")


def test_ctrl_c_stops_a_fit_that_would_take_hours():
    # The timer can fire only if the fit has released the GIL.
    run("""
endless = np.broadcast_to(np.float32(1), (2_000_000_000, 300))
for jobs in (1, 2):
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    model = Ridge(n_jobs=jobs)
    try:
        model.fit(endless, endless[:, 0])
    except KeyboardInterrupt:
        assert not hasattr(model, "coef_")
    else:
        raise AssertionError("the fit ended")
    assert np.allclose(model.fit(X, y).coef_, 1, atol=1e-3)
""")


def test_fits_on_many_python_threads_share_their_input():
    X, y, _ = regression(20_000, 30)
    expected = linear_model.Ridge().fit(X, y)
    with ThreadPoolExecutor(4) as threads:
        for model in threads.map(lambda n: Ridge(n_jobs=n).fit(X, y), [1, 2, -1, -2, None] * 3):
            assert_same(model, expected)


def test_held_out_errors_have_the_same_bits_in_every_run():
    X, y, _ = regression(60_000, 20)
    runs = [RidgeCV([1.0], cv=cv).fit(X, y).summary() for cv in [None, 3] * 8]
    assert len({run.held_out_rmse.tobytes() for run in runs}) == 2
