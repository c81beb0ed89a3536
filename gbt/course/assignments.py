"""The tasks of "Build your own XGBoost", in order."""

from gbt.course import answers, cases, judges, slips, statements
from gbt.course.task import Grading, Task
from gbt.textbook import Source

EXACT_SPLIT = slips.GAIN + slips.SEARCH
EXACT_TREE = slips.GROWTH + slips.WEIGHT + EXACT_SPLIT + slips.ROUTING
HISTOGRAM_SPLIT = slips.DIRECTIONS + slips.MISSING + slips.GAIN
HISTOGRAM_TREE = slips.GROWTH + slips.WEIGHT + slips.ROUTING + HISTOGRAM_SPLIT + slips.BINS

TASKS = (
    Task(
        "gini",
        "The impurity of a node",
        marks=4,
        lesson=2,
        _text=statements.GINI,
        _grading=Grading(cases.gini, answers.number, judges.gini, slips.GINI, by_row=("labels",)),
    ),
    Task(
        "gradients",
        "The gradients of the log loss",
        marks=5,
        lesson=5,
        _text=statements.GRADIENTS,
        _grading=Grading(
            cases.gradients,
            answers.g_and_h,
            judges.gradients,
            slips.GRADIENTS,
            by_row=("y", "score"),
        ),
    ),
    Task(
        "leaf_weight",
        "The weight of a leaf",
        marks=4,
        lesson=8,
        _text=statements.LEAF_WEIGHT,
        _grading=Grading(cases.leaf_weight, answers.number, judges.leaf_weight, slips.WEIGHT),
    ),
    Task(
        "split_gain",
        "The gain of a split",
        marks=5,
        lesson=8,
        _text=statements.SPLIT_GAIN,
        _grading=Grading(
            cases.split_gain, answers.number, judges.split_gain, slips.GAIN + slips.GAMMA
        ),
    ),
    Task(
        "best_split",
        "The best split of a column",
        marks=10,
        lesson=8,
        _text=statements.BEST_SPLIT,
        _grading=Grading(
            cases.best_split, answers.split, judges.best_split, EXACT_SPLIT, by_row=("x", "g", "h")
        ),
    ),
    Task(
        "grow_tree",
        "Growing a tree",
        marks=12,
        lesson=8,
        _text=statements.GROW_TREE,
        _grading=Grading(
            cases.grow_tree, answers.tree, judges.grow_tree, EXACT_TREE, by_row=("X", "g", "h")
        ),
    ),
    Task(
        "predict_tree",
        "Predicting with a tree",
        marks=6,
        lesson=8,
        _text=statements.PREDICT_TREE,
        _grading=Grading(
            cases.predict_tree, answers.vector, judges.predict_tree, slips.ROUTING, by_row=("X",)
        ),
    ),
    Task(
        "boost",
        "Boosting",
        marks=10,
        lesson=8,
        _text=statements.BOOST,
        _grading=Grading(
            cases.boost,
            answers.trees,
            judges.boost,
            slips.ROUNDS + slips.GRADIENTS + EXACT_TREE,
            by_row=("X", "y"),
        ),
    ),
    Task(
        "histogram",
        "A histogram",
        marks=6,
        lesson=9,
        _text=statements.HISTOGRAM,
        _grading=Grading(
            cases.histogram,
            answers.histogram,
            judges.histogram,
            slips.BINS + slips.MISSING,
            by_row=("x", "g", "h"),
        ),
    ),
    Task(
        "histogram_split",
        "A split with a default direction",
        marks=10,
        lesson=11,
        _text=statements.HISTOGRAM_SPLIT,
        _grading=Grading(
            cases.histogram_split, answers.histogram_split, judges.histogram_split, HISTOGRAM_SPLIT
        ),
    ),
    Task(
        "histogram_tree",
        "A tree from histograms",
        marks=10,
        lesson=11,
        _text=statements.HISTOGRAM_TREE,
        _grading=Grading(
            cases.histogram_tree,
            answers.tree,
            judges.histogram_tree,
            HISTOGRAM_TREE,
            by_row=("X", "g", "h"),
        ),
    ),
    Task(
        "goss_weights",
        "Sampling by the gradient",
        marks=8,
        lesson=12,
        _text=statements.GOSS_WEIGHTS,
        _grading=Grading(
            cases.goss_weights,
            answers.vector,
            judges.goss_weights,
            slips.GOSS,
            judge_draws=judges.goss_draws,
        ),
    ),
    Task(
        "booster",
        "The whole booster",
        marks=10,
        lesson=12,
        _text=statements.BOOSTER,
        _grading=Grading(
            cases.booster,
            answers.trees,
            judges.booster,
            slips.SAMPLE + slips.ROUNDS + slips.GRADIENTS + HISTOGRAM_TREE,
        ),
    ),
)


def tasks() -> tuple[Task, ...]:
    """The assignments, from an impurity to a whole booster. Their marks add up to 100."""
    return TASKS


def find(name: str) -> Task:
    for task in TASKS:
        if task.name == name:
            return task
    names = ", ".join(task.name for task in TASKS)
    raise ValueError(f"there is no task {name!r}. The tasks are {names}")


def solution(name: str) -> Source:
    """The worked solution of a task, as code. Print it, or end a notebook's cell with it."""
    return find(name).solution
