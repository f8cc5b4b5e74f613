"""Who enters which case. Each library's `with_*` module is imported in that library's process alone."""

from dataclasses import dataclass

from benchmarks.cases import Case

DISPLAY_NAMES = {"numpy": "NumPy", "sklearn": "scikit-learn", "sklearnex": "intelex"}
LOOSE_TO_TIGHT = (1e-2, 1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)


@dataclass(frozen=True)
class Contestant:
    library: str
    solver: str = ""
    tolerances: tuple[float, ...] = (0.0,)

    def __str__(self) -> str:
        return DISPLAY_NAMES.get(self.library, self.library) + (f" {self.solver}" if self.solver else "")


def iterative(library: str, solver: str = "", loosest: float = 1e-2) -> Contestant:
    return Contestant(library, solver, tuple(tol for tol in LOOSE_TO_TIGHT if tol <= loosest))


GRADFIT, NUMPY, INTELEX = Contestant("gradfit"), Contestant("numpy"), Contestant("sklearnex")
GLUM, CHOLESKY = iterative("glum"), Contestant("sklearn", "cholesky")
NEWTON, NEWTON_CG = iterative("sklearn", "newton-cholesky"), iterative("sklearn", "newton-cg", 1e-3)
LBFGS, INTELEX_LBFGS = iterative("sklearn", "lbfgs", 1e-3), iterative("sklearnex", "lbfgs", 1e-3)


def rivals(case: Case) -> list[Contestant]:
    """The likely winner comes first, so that the others can be cut off early."""
    dataset = case.dataset
    match case.task:
        case "gradient" | "descent":
            return [NUMPY]
        case "predict":
            return [NUMPY, INTELEX, Contestant("sklearn")]
        case "summary":
            return [NUMPY, Contestant("statsmodels", "qr"), Contestant("statsmodels", "pinv")]
        case "least squares":
            return [NUMPY, INTELEX, CHOLESKY, Contestant("sklearn")]
        case "ridge":
            return [NUMPY, INTELEX, CHOLESKY]
        case "lasso":
            return [iterative("sklearn"), GLUM]
        case "path" if dataset.columns > dataset.rows:
            return [iterative("skglm", loosest=1e-4), iterative("sklearn", loosest=1e-4)]
        case "path":
            return [iterative("sklearn")]
        case "sgd":
            return [Contestant("sklearn", "averaged")]
        case "logistic" if dataset.columns > 10_000:
            # L-BFGS needs several times as long here, and trying it would double the row's cost.
            return [iterative("sklearn", "newton-cg", 1e-5)]
        case "logistic" | "softmax" if dataset.columns * dataset.outputs > 5000:
            return [NEWTON_CG, LBFGS]
        case "logistic" if dataset.scaled or dataset.entries_per_row:
            return [INTELEX_LBFGS, LBFGS, NEWTON_CG, GLUM]
        case "softmax" if dataset.scaled or dataset.entries_per_row:
            return [NEWTON_CG, LBFGS, INTELEX_LBFGS]
        case "softmax":
            return [NEWTON, NEWTON_CG]
        case "poisson" | "gamma" | "tweedie" if dataset.entries_per_row:
            return [NEWTON, LBFGS, GLUM]
        case "logistic" | "poisson" | "gamma" | "tweedie":
            return [GLUM, NEWTON]
        case "l1 logistic":
            return [iterative("sklearn", "newton-cd-gram"), iterative("sklearn", "newton-cd"), GLUM]
        case "quantile":
            exact = [Contestant("sklearn", "highs-ipm")] if dataset.rows <= 10_000 else []
            return [iterative("statsmodels"), *exact]
        case "huber":
            # scikit-learn estimates the scale in another way, and so has another optimum.
            return [iterative("statsmodels", loosest=1e-4)]
        case "svc":
            return [iterative("sklearn", loosest=1e-4)]


def referees(case: Case) -> list[Contestant]:
    """The first of these that is installed gives the reference answer, at its tightest tolerance."""
    return [NUMPY] if case.task == "sgd" else rivals(case)
