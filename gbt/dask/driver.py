"""`gbt.dask.fit`: check the request, find a cluster, and return the model that it trains."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import ExitStack

from distributed import Client, LocalCluster, get_client

from gbt.boosters.review import review_warm_start
from gbt.dask.attempts import train_until_done
from gbt.dask.messages import Plan
from gbt.dask.partitions import Collection, as_partitions
from gbt.dask.progress import Progress
from gbt.dask.refusals import refuse_what_cannot_work
from gbt.data.dataset import Dataset, Given
from gbt.data.reading import EvalSets, name_eval_sets
from gbt.data.types import ColumnLike
from gbt.estimators.base import Model


def _current_or_local_client(stack: ExitStack) -> Client:
    """The client that the user opened, or else a local cluster that closes with the `stack`."""
    try:
        return get_client()
    except ValueError:
        # It listens on loopback only, so no other machine can send it code to run.
        cluster = LocalCluster(
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        )
        stack.enter_context(cluster)
        return stack.enter_context(Client(cluster))


def fit(
    model: Model,
    X: Collection | Dataset,
    y: Collection | ColumnLike | None = None,
    strategy: str = "data",
    top_k: int = 20,
    client: Client | None = None,
    *,
    sample_weight: Collection | ColumnLike | None = None,
    eval_set: EvalSets = None,
    qid: Collection | ColumnLike | None = None,
    offset: Collection | ColumnLike | None = None,
    side: Collection | Mapping[str, Collection | ColumnLike] | None = None,
    groups: Collection | ColumnLike | None = None,
) -> Model:
    """Train a boosting model on a Dask cluster. Training goes on if a worker is lost.

    Parameters
    ----------
    model : BoostingRegressor, BoostingClassifier or BoostingRanker
        It is not changed.
    X, y, sample_weight, eval_set, qid, offset, side, groups
        As for `fit`, but as Dask arrays or DataFrames. A `gbt.Dataset` may hold those too.
    strategy : {"data", "feature", "voting"}, default "data"
        With "data", each worker holds some of the rows, and they sum their histograms. With
        "feature", each holds all the rows and searches some of the columns. "voting" is like
        "data", but the workers vote on the columns whose histograms are worth summing.
    top_k : int, default 20
        How many columns each worker votes for.
    client : distributed.Client, optional
        By default it is the current client, or else a local cluster is started for this call.

    Returns
    -------
    estimator
        A fitted copy of `model`, which also has `communication_`. If training fails, the error
        that is raised has an attribute `model` with the rounds that were finished.
    """
    if not isinstance(model, Model):
        raise ValueError(f"gbt.dask.fit trains gradient boosting, not {type(model).__name__}")
    config = model._config()
    train = Given(X, y, sample_weight, qid, offset, side, groups)
    refuse_what_cannot_work(config, strategy, top_k, train.opened().groups is not None)
    earlier, seed = model._resume()  # A warm start has earlier rounds.
    progress = Progress(config, earlier)
    given = {"train": train}
    given.update(name_eval_sets(eval_set, model._ranks))

    try:
        with ExitStack() as stack:
            client = client or _current_or_local_client(stack)
            stack.enter_context(client.as_current())
            partitions = {name: as_partitions(rows) for name, rows in given.items()}
            train_until_done(client, partitions, Plan(config, seed, strategy, top_k), progress)
    except BaseException as error:  # Even an interrupt must not lose hours of finished rounds.
        vars(error)["model"] = progress.model() if progress.ensemble is not None else None
        raise

    if earlier is not None and "n_estimators" not in config.auto:
        review_warm_start(len(earlier.rounds), progress.n_rounds, config.n_estimators)
    return progress.model()
