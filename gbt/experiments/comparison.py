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
from gbt.core.part import check_number
from gbt.core.side_by_side import side_by_side
from gbt.data.checked import Data
from gbt.data.dataset import Given, TableOrDataset
from gbt.data.types import ColumnLike, FoldsLike, SideColumns
from gbt.estimators.base import Model
from gbt.estimators.run import Run
from gbt.experiments import bias_variance as resampling
from gbt.experiments.comparison_result import Combination, Comparison, Place, Trial
from gbt.experiments.costs import FIRST_ROUNDS, megabytes_as_read, most_bins, peak_megabytes
from gbt.experiments.out_of_fold import predict_held
from gbt.experiments.splits import SeedsLike, Split, choose_folds, draw_splits, read_seeds
from gbt.experiments.trials import say_where_kept, timed
from gbt.explain.regrets import regrets, share_lost
from gbt.explorer.naming import Naming
from gbt.extras.cross_fitting import gains_side_by_side
from gbt.extras.tuning import PLAIN
from gbt.growth.methods import Exact, read_method
from gbt.kernels.runtime.compiler import own_time
from gbt.kernels.runtime.interpreter import compiled
from gbt.objectives.metrics import higher_is_better

# These decide how X is read. If one of them is compared, each combination reads X for itself.
READING_PARAMETERS = {"missing", "monotone_constraints", "categorical_features", "cv"}


@dataclass(frozen=True)
class Job:
    """One fit to make, and what to measure of it."""

    place: Place
    config: Config
    data: Data
    split: Split
    seed: int
    metric: EvalMetric
    regret: bool
    n_resamples: int


def _regrets_of(model: Model, train: Data) -> dict[str, float]:
    """The share lost against all rows and columns; and if it samples, against those it drew."""
    replay = model._replay(train)
    against_all = regrets(replay, verbose=False, against="all")
    shares = {"regret": share_lost(against_all)}
    if against_all.attrs["is_sampled"]:
        shares["regret_drawn"] = share_lost(regrets(replay, verbose=False))
    return shares


def _run_trial(job: Job) -> Trial:
    """Fit on the split's training rows, and score every round on its held-out rows."""
    config = job.config
    train = job.data.subset(job.split.train)
    held = job.data.subset(job.split.held)

    def fit() -> Run:
        run = Run(config, train, {}, job.seed)
        run._complete()
        return run

    run, times = timed(fit)

    # The held-out rows are scored only now, so that they can neither stop the fit nor slow it.
    loop = run._loop
    assert loop.monitor is not None
    model = config.owner._holding(config.params, loop.ensemble)
    metric, losses = loop.monitor.replay(loop.ensemble, held, job.metric)
    rounds = loop.rounds
    elapsed = np.cumsum([done.seconds for done in rounds])
    curve = pd.DataFrame({"loss": pd.Series(losses), "seconds": pd.Series(elapsed)})
    measures = {
        "bins": most_bins(loop.recipe),
        **times,
        "candidates": sum(done.scored for done in rounds),
        "leaves": sum(tree.n_leaves for tree in model.trees_),
    }
    if job.regret:
        measures |= _regrets_of(model, train)
    if job.n_resamples:
        measures |= resampling.bias_and_variance(config, train, held, job.seed, job.n_resamples)
    _, split_number = job.place
    return Trial(
        model=model if split_number == 0 else None,
        data=job.data,
        split=job.split,
        metric=metric,
        curve=curve,
        score=losses[-1],
        measures=measures,
        predictions=predict_held(model, held, job.split.held),
        is_higher_better=higher_is_better(metric, not (job.metric or loop.monitor.metrics)),
        method=_method_of(config),
    )


def _method_of(config: Config) -> str:
    """The split method without its budget, or "" for exact search, which has none."""
    method = read_method(config.split_method)
    return "" if isinstance(method, Exact) else type(method).__name__ + method._differs_by_node


def _warm_up(config: Config, data: Data, split: Split) -> Run:
    """Train a little, to load all that the timed fits will need."""
    if config.early_stopping_rounds and config.validation_fraction is None and data.cv is None:
        raise ValueError("in compare, early_stopping_rounds needs a validation_fraction or cv")
    untuned = config.changed(**{name: PLAIN[name] for name in config.auto})
    with compiled():
        run = Run(untuned, data.subset(split.train), {}, 0)
        return run.step(min(FIRST_ROUNDS, untuned.n_estimators))


def _run_jobs(jobs: list[Job], verbose: bool | None, finished: dict[Place, Trial]) -> None:
    """Fits that run side by side are timed by their own threads, which Windows does too roughly."""
    n_jobs = jobs[0].config.n_jobs
    is_side_by_side = sys.platform != "win32" and all(
        job.config.n_jobs == n_jobs and gains_side_by_side(job.config, job.data, len(jobs))
        for job in jobs
    )
    with progress_bar(len(jobs), verbose, "fit") as bar:

        def run(job: Job) -> None:
            with own_time() if is_side_by_side else nullcontext():
                finished[job.place] = _run_trial(job)
            bar.update()

        side_by_side(run, jobs, n_jobs if is_side_by_side else 1)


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

    A callback also sees the rounds that each combination runs to warm up and to weigh its memory.
    After an interrupt, the fits that finished are in `gbt.Comparison.interrupted`.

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
        Whether to report the share of the exact gain that was lost, over all the nodes of
        `model.regrets(against="all")`. So it includes what any sampling of rows or columns cost.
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

    # The combinations take turns, so that an interrupt leaves them with the same splits.
    jobs = []
    for number, split in enumerate(splits):
        for row, (config, data) in enumerate(zip(configs, tables)):
            seed = draw_seed(config.random_state) if "random_state" in choices else split.seed
            jobs.append(Job((row, number), config, data, split, seed, metric, regret, n_resamples))

    finished: dict[Place, Trial] = {}
    megabytes = [np.nan] * len(configs)
    naming = Naming.of(given)
    try:
        _run_jobs(jobs, model.verbose, finished)
        of_all_rows = megabytes_as_read(configs[0], given)
        for row, job in enumerate(jobs[: len(configs)]):
            fitted = finished[job.place].model
            assert fitted is not None
            train = job.data.subset(job.split.train)
            of_training = peak_megabytes(job.config, train, job.seed, fitted._fitted)
            megabytes[row] = of_training + of_all_rows * train.n_rows / job.data.n_rows
        return Comparison(combinations, splits, finished, megabytes, naming)
    except KeyboardInterrupt as interrupt:
        Comparison.interrupted = None
        if finished:
            Comparison.interrupted = Comparison(combinations, splits, finished, megabytes, naming)
            say_where_kept(interrupt, Comparison, len(finished))
        raise
