"""`gbt.compare`: fit every combination of some parameters' values on the same splits."""

import itertools
import sys
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gbt.boosters.checks import draw_seed
from gbt.boosters.config import Config
from gbt.boosters.monitor import watched_metric
from gbt.boosters.parameters import EvalMetric
from gbt.boosters.progress import progress_bar
from gbt.core.notices import forwarded
from gbt.core.part import check_number
from gbt.core.side_by_side import side_by_side
from gbt.data.checked import Data
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.types import ColumnLike, FoldsLike, SideColumns
from gbt.estimators.base import Model
from gbt.estimators.run import Run
from gbt.experiments import bias_variance as resampling
from gbt.experiments.comparison_result import Combination, Comparison, Trial
from gbt.experiments.splits import SeedsLike, Split, choose_folds, draw_splits, read_seeds
from gbt.experiments.trials import peak_bytes, timed
from gbt.explain.regrets import regrets, share_lost
from gbt.explorer.naming import Naming
from gbt.extras.cross_fitting import gains_side_by_side
from gbt.extras.tuning import PLAIN
from gbt.kernels.runtime.compiler import own_time
from gbt.kernels.runtime.interpreter import compiled

# These decide how X is read. If one of them is compared, each combination reads X for itself.
READING_PARAMETERS = {"missing", "monotone_constraints", "categorical_features", "cv"}
FIRST_ROUNDS = 2  # After so many, a fit has loaded its kernels and allocated its buffers.


@dataclass(frozen=True)
class Job:
    """One fit to make, and what to measure of it."""

    config: Config
    data: Data
    split: Split
    seed: int
    is_first_split: bool
    metric: EvalMetric
    regret: bool
    n_resamples: int


def _run_trial(job: Job) -> tuple[Trial, Config]:
    """Fit on the split's training rows, and score every round on its held-out rows.

    The configuration that is returned has a value for each "auto".
    """
    config = job.config
    train = job.data.subset(job.split.train)
    held = job.data.subset(job.split.held)

    def fit() -> Run:
        run = Run(config, train, {}, job.seed)
        run._complete()
        return run

    run, seconds = timed(fit)

    # The held-out rows are scored only now, so that they can neither stop the fit nor slow it.
    loop = run._loop
    assert loop.monitor is not None
    model = config.owner._holding(config.params, loop.ensemble)
    metric, losses = loop.monitor.replay(loop.ensemble, held, job.metric)
    rounds = loop.rounds
    elapsed = np.cumsum([done.seconds for done in rounds])
    curve = pd.DataFrame({"loss": pd.Series(losses), "seconds": pd.Series(elapsed)})
    measures = {
        "seconds": seconds,
        "candidates": sum(done.scored for done in rounds),
        "leaves": sum(tree.n_leaves for tree in model.trees_),
    }
    if job.regret:
        measures["regret"] = share_lost(regrets(model._replay(train), verbose=False))
    if job.n_resamples:
        measures |= resampling.bias_and_variance(config, train, held, job.seed, job.n_resamples)
    kept_model = model if job.is_first_split else None
    return Trial(kept_model, job.data, job.split, metric, curve, losses[-1], measures), run._config


def _warm_up(config: Config, data: Data, split: Split) -> Run:
    """Train a little, to load all that the timed fits will need."""
    if config.early_stopping_rounds and config.validation_fraction is None and data.cv is None:
        raise ValueError("in compare, early_stopping_rounds needs a validation_fraction or cv")
    untuned = config.changed(**{name: PLAIN[name] for name in config.auto})
    with compiled():
        run = Run(untuned, data.subset(split.train), {}, 0)
        return run.step(min(FIRST_ROUNDS, untuned.n_estimators))


def _peak_megabytes(tuned: Config, trial: Trial) -> float:
    """What the first rounds allocate, and the trees that the later ones add to that."""
    assert trial.model is not None
    train = trial.data.subset(trial.split.train)
    n_rounds = min(FIRST_ROUNDS, tuned.n_estimators)
    with compiled(), forwarded(lambda message: None):  # The trials have given any warning.
        at_first = peak_bytes(lambda: Run(tuned, train, {}, trial.split.seed).step(n_rounds))
    later_trees = [tree for done in trial.model._ensemble.rounds[n_rounds:] for tree in done.trees]
    arrays = [part for tree in later_trees for part in vars(tree).values()]
    return (at_first + sum(getattr(array, "nbytes", 0) for array in arrays)) / 1e6


def _run_jobs(jobs: list[Job], verbose: bool | None) -> list[tuple[Trial, Config]]:
    """Fits that run side by side are timed by their own threads, which Windows does too roughly."""
    n_jobs = jobs[0].config.n_jobs
    is_side_by_side = sys.platform != "win32" and all(
        job.config.n_jobs == n_jobs and gains_side_by_side(job.config, job.data, len(jobs))
        for job in jobs
    )
    with progress_bar(len(jobs), verbose, "fit") as bar:

        def run(job: Job) -> tuple[Trial, Config]:
            with own_time() if is_side_by_side else nullcontext():
                result = _run_trial(job)
            bar.update()
            return result

        return side_by_side(run, jobs, n_jobs if is_side_by_side else 1)


def _usual_metric(data: Data) -> str:
    if data.has_queries:
        return "ndcg"
    return "log_loss" if data.is_of_classes else "rmse"


def _combine(choices: dict[str, object]) -> list[Combination]:
    """Every way to pick one value for each parameter. A value that is no list is a list of one."""
    value_lists = []
    for name, choice in choices.items():
        values = list(choice) if isinstance(choice, list | tuple | range | np.ndarray) else [choice]
        if not values:
            raise ValueError(f"compare needs at least one value of {name}")
        value_lists.append(values)
    return [dict(zip(choices, values)) for values in itertools.product(*value_lists)]


def compare(
    model: Model,
    X: TableOrDataset,
    y: ColumnLike | None = None,
    *,
    folds: FoldsLike | None = None,
    seeds: SeedsLike = 1,
    regret: bool = False,
    bias_variance: bool | int = False,
    sample_weight: ColumnLike | None = None,
    qid: ColumnLike | None = None,
    offset: ColumnLike | None = None,
    side: SideColumns | None = None,
    groups: ColumnLike | None = None,
    **choices: object,
) -> Comparison:
    """Fit `model` with every combination of `choices`, on the same splits and with the same seeds.

    Where it is quicker, all the fits run side by side, and `seconds` is the time of each on its one
    core. Otherwise each has all the cores in turn: so with a million values, or with a plug-in.

    Parameters
    ----------
    model : estimator
        It is not changed. The combinations are compared by its first `eval_metric`, or by its
        loss if it has none.
    X, y, sample_weight, qid, offset, side, groups
        As for `fit`.
    folds : int, scikit-learn splitter or list of (train, test) rows, optional
        As for `cv`. By default the model's `cv`, or else 3.
    seeds : int or list of int, default 1
        How many times to repeat the folds, or the seed of each repeat. Each repeat has a new
        shuffle and a new `random_state`.
    regret : bool, default False
        Whether to report the share of the exact gain that was lost, over all of `model.regrets`.
    bias_variance : bool or int, default False
        Whether to part the squared error, or the Brier score, into `bias2` and `variance`. Each
        split is fitted again on 10 bootstrap resamples, or on so many. `bias2` includes y's noise.
    **choices
        A list of values for any parameter, such as `split_method=["exact", "hist"]`.

    Returns
    -------
    Comparison
    """
    if isinstance(model, list | tuple | dict):
        raise ValueError(
            "compare takes one model, and lists of values for its parameters, as in "
            "compare(model, X, y, max_depth=[2, 6]). For several models, use "
            'gbt.benchmark({"a": a, "b": b}, {"my table": (X, y)})'
        )
    model._check_repeatable()
    combinations = _combine(choices)
    first_seed = 0
    if not np.iterable(seeds) and model.random_state is not None:
        first_seed = draw_seed(model.random_state)
    seed_list = read_seeds(seeds, first_seed)
    params = model.get_params(deep=False)
    configs = [model._configure(params, **combination) for combination in combinations]

    n_resamples = resampling.RESAMPLES if bias_variance is True else int(bias_variance)
    if n_resamples:
        check_number("bias_variance", n_resamples, 2, whole=True)
    for config in configs:
        if n_resamples:
            resampling.check_meaning(config)
        if regret and config.base_learner == "linear":
            raise ValueError("regret has no meaning for base_learner='linear', which has no splits")

    # The table is copied, because `Comparison.explore` may need it after the user has changed it.
    given = Given(X, y, sample_weight, qid, offset, side, groups)
    if READING_PARAMETERS & choices.keys():
        tables = [config.reader.read(given).owned() for config in configs]
    else:
        tables = [configs[0].reader.read(given).owned()] * len(configs)
    splits = draw_splits(tables[0], choose_folds(folds, model.cv, 3), seed_list)

    # Each combination is judged by its own loss, unless those differ and so cannot be compared.
    warmed_up = (_warm_up(config, data, splits[0]) for config, data in zip(configs, tables))
    losses = {watched_metric(run._recipe) for run in warmed_up}
    metric = None
    if len(losses) > 1 or "objective" in choices:
        metric = model.eval_metric or _usual_metric(tables[0])

    jobs = []
    for config, data in zip(configs, tables):
        for split in splits:
            seed = draw_seed(config.random_state) if "random_state" in choices else split.seed
            is_first = split is splits[0]
            jobs.append(Job(config, data, split, seed, is_first, metric, regret, n_resamples))
    results = _run_jobs(jobs, model.verbose)

    firsts = range(0, len(jobs), len(splits))
    trials = [[trial for trial, _ in results[first : first + len(splits)]] for first in firsts]
    megabytes = [_peak_megabytes(tuned, trial) for trial, tuned in results[:: len(splits)]]
    return Comparison(combinations, trials, megabytes, Naming.of(given))
