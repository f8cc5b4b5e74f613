"""Fits beside other threads and processes."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from joblib import Parallel, delayed
from numpy.testing import assert_array_equal
from scipy import sparse
from threadpoolctl import threadpool_limits

import gradfit as gf
from gradfit import _core
from support import ESTIMATORS, estimator, losses_and_solvers, problem, run_python


def assert_same_bits(fit):
    first, *others = (fit(threads) for threads in (1, 2, 2, 3))
    for other in others:
        assert_array_equal(other, first)


# A few steps show a difference as well as many do.
@pytest.mark.filterwarnings("ignore::gradfit.ConvergenceWarning")
@pytest.mark.parametrize(("loss", "solver"), losses_and_solvers())
def test_any_thread_count_gives_the_same_bits(loss, solver):
    X, y = problem(loss, 20_011, 13)

    def fit(threads):
        model = estimator(loss, solver=solver, n_jobs=threads, max_iter=3).fit(X, y)
        return np.concatenate([model.coef_.ravel(), model.history_.cost, model.predict(X)])

    assert_same_bits(fit)


@pytest.mark.parametrize("layout", [np.asfortranarray, sparse.csr_array, sparse.csc_array])
@pytest.mark.parametrize("shape", [(20_011, 30), (301, 1500)])
@pytest.mark.parametrize(("loss", "alpha", "l1_ratio"), [("squared", 0.02, 1), ("logistic", 30, 0)])
def test_penalised_fits_give_the_same_bits(loss, alpha, l1_ratio, shape, layout):
    X, y = problem(loss, *shape)
    X = layout(X * (np.abs(X) > 1.2))
    assert_same_bits(
        lambda threads: estimator(loss, alpha, l1_ratio=l1_ratio, n_jobs=threads).fit(X, y).coef_
    )


def test_cross_validation_gives_the_same_bits():
    X, y = problem("squared", 20_011, 30)
    assert_same_bits(lambda threads: gf.Lasso("cv", n_jobs=threads).fit(X, y).cv_results_.mean)


def test_python_threads_fit_and_predict_at_once():
    problems = {loss: problem(loss, 10_007, 9) for loss in ESTIMATORS}
    shared = gf.LinearRegression().fit(*problems["squared"])

    def work(loss):
        X, y = problems[loss]
        return estimator(loss).fit(X, y).predict(X), shared.predict(X)

    expected = {loss: work(loss) for loss in problems}
    with ThreadPoolExecutor(4) as pool:
        for loss, found in zip([*problems] * 3, pool.map(work, [*problems] * 3), strict=True):
            assert_array_equal(found, expected[loss])


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_after_its_parent():
    program = """
        import os, signal
        import numpy as np
        import gradfit as gf
        random = np.random.default_rng(0)
        X, wide = random.normal(size=(40_000, 12)), random.normal(size=(1500, 700))
        y = 1.0 + (X[:, 0] > random.logistic(size=len(X)))

        def fit_all():
            solvers = ["auto", "gd", "sgd", "adam", "cg", "lbfgs", "newton", "cd"]
            models = [gf.LogisticRegression(solver=solver) for solver in solvers]
            models += [gf.Lasso("cv"), gf.QuantileRegressor(), gf.HuberRegressor(), gf.GammaRegressor()]
            fits = [model.set_params(n_jobs=2).fit(X, y) for model in models]
            return np.hstack([each.coef_.ravel() for each in [*fits, gf.Ridge().fit(wide, y[:1500])]])

        expected = fit_all()
        if os.fork() == 0:
            signal.alarm(120)
            os._exit(not np.array_equal(fit_all(), expected))
        print(os.wait()[1])
    """
    assert run_python(program) == "0"


def test_the_environment_limits_the_threads():
    program = "from gradfit import _core; print(_core.configuration()['threads'])"
    assert run_python(program, OMP_NUM_THREADS="1") == "1"


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs CPU affinity")
def test_affinity_limits_the_threads():
    program = """
        import os
        from gradfit import _core
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        print(_core.configuration()["threads"])
    """
    assert run_python(program) == "1"


def test_threadpoolctl_limits_the_threads():
    with threadpool_limits(1):
        assert _core.configuration()["threads"] == 1


def test_joblib_workers_share_the_cores():
    def threads():
        from gradfit import _core

        return _core.configuration()["threads"]

    assert max(Parallel(2)(delayed(threads)() for _ in range(2))) <= max(1, os.process_cpu_count() // 2)


# Starts a team of two threads in the OpenMP runtime that the core links to, as another library would.
USE_LIBGOMP = """
        import ctypes, os, signal
        libgomp = ctypes.CDLL({path!r})
        libgomp.GOMP_parallel(ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p), None, 2, 0)
"""


@pytest.fixture
def use_libgomp():
    program = """
        import gradfit._core, threadpoolctl
        print(*(each["filepath"] for each in threadpoolctl.threadpool_info() if each["prefix"] == "libgomp"))
    """
    if sys.platform != "linux" or not (path := run_python(program)):
        pytest.skip("needs libgomp on Linux")
    return USE_LIBGOMP.format(path=path)


def test_a_forked_child_imports_gradfit_after_its_parent_used_libgomp(use_libgomp):
    program = """
        if os.fork() == 0:
            signal.alarm(60)
            import numpy as np
            import gradfit as gf
            X = np.random.default_rng(0).normal(size=(100_000, 12))
            os._exit(not np.allclose(gf.LinearRegression(n_jobs=2).fit(X, X.sum(axis=1)).coef_, 1))
        print(os.wait()[1])
    """
    assert run_python(use_libgomp + program) == "0"


def test_processes_without_an_inherited_thread_pool_keep_their_threads(use_libgomp):
    report = "from gradfit import _core; print(_core.configuration()['threads'], flush=True)"
    expected = run_python(report)
    after_libgomp = f"""
        import multiprocessing
        worker = multiprocessing.get_context("spawn").Process(target=exec, args=[{report!r}])
        worker.start()
        worker.join()
        {report}
    """
    assert run_python(use_libgomp + after_libgomp).split() == [expected] * 2
    assert run_python(f"import os\nif os.fork(): os.wait()\nelse: {report}") == expected
