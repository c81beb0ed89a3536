"""Every name that `gbt` offers."""

from gbt import course, datasets, presets, textbook
from gbt.boosters.dropout import DART
from gbt.boosters.honest_leaves import HonestLeaves
from gbt.boosters.leaves import LeafRule
from gbt.boosters.linear_leaves import LinearLeaves
from gbt.boosters.sampling import GOSS, MVS, Sampler
from gbt.data.dataset import Dataset
from gbt.data.summary import QuantileSummary
from gbt.estimators.boosting import BoostingClassifier, BoostingRanker, BoostingRegressor
from gbt.estimators.family import (
    AdaBoostClassifier,
    AdaBoostRegressor,
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
)
from gbt.estimators.loading import _unpickle as _unpickle  # pickles name it
from gbt.estimators.loading import from_lightgbm, from_xgboost, load
from gbt.estimators.own_loop import from_trees, grow_tree
from gbt.estimators.run import Run
from gbt.experiments.benchmarking import Benchmark, benchmark
from gbt.experiments.comparison import compare
from gbt.experiments.comparison_result import Comparison
from gbt.experiments.cross_validation import CrossValidation, cv
from gbt.explain.divergence import Divergence, diverge
from gbt.explain.rounds import RoundExplanation
from gbt.explain.splits import SplitExplanation
from gbt.explorer.exploring import explore
from gbt.explorer.page import Explorer
from gbt.growth.choosing.chooser import Chooser, Split
from gbt.growth.choosing.node import Node
from gbt.growth.criteria import Criterion
from gbt.growth.methods import Approx, Exact, Hist, Proposer, Random
from gbt.kernels.runtime.interpreter import interpreted
from gbt.model.tree import Tree
from gbt.objectives.base import Objective
from gbt.objectives.check import check_objective
from gbt.objectives.losses import Huber, LambdaMART, Quantile, Tweedie
from gbt.plot.curves import plot_communication, plot_loss
from gbt.plot.dependence import plot_dependence
from gbt.plot.features import plot_bundles, plot_contributions, plot_importance
from gbt.plot.fits import plot_fit
from gbt.plot.regret import plot_regret
from gbt.plot.rounds import animate, plot_round
from gbt.plot.trees import plot_growth, plot_tree

# `gbt.dask` is public too. It is left out here so that `import *` does not need Dask.
__all__ = [
    # estimators
    "BoostingRegressor",
    "BoostingClassifier",
    "BoostingRanker",
    "AdaBoostClassifier",
    "AdaBoostRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    # parts, and the bases for your own
    "Exact",
    "Hist",
    "Approx",
    "Random",
    "GOSS",
    "MVS",
    "DART",
    "Huber",
    "Quantile",
    "Tweedie",
    "LambdaMART",
    "LinearLeaves",
    "HonestLeaves",
    "Objective",
    "Sampler",
    "Proposer",
    "Criterion",
    "LeafRule",
    "Chooser",
    "Node",
    "Split",
    "check_objective",
    # data that is prepared once, and a loop of your own
    "Dataset",
    "grow_tree",
    "from_trees",
    # experiments
    "compare",
    "diverge",
    "benchmark",
    "cv",
    "presets",
    "datasets",
    "textbook",
    "course",
    "QuantileSummary",
    "interpreted",
    # what methods return
    "Tree",
    "Run",
    "Comparison",
    "Divergence",
    "CrossValidation",
    "SplitExplanation",
    "RoundExplanation",
    "Benchmark",
    "Explorer",
    # files
    "load",
    "from_xgboost",
    "from_lightgbm",
    # pictures
    "plot_tree",
    "plot_growth",
    "plot_loss",
    "plot_regret",
    "plot_fit",
    "plot_round",
    "animate",
    "plot_importance",
    "plot_contributions",
    "plot_dependence",
    "plot_bundles",
    "plot_communication",
    "explore",
]
