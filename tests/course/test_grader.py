"""The grader passes right solutions, names the slips in wrong ones, and survives the rest."""

import doctest
import re
import sys

import numpy as np
import pytest

import gbt.course
from gbt.course import check, tasks
from tests.course import other_ways

NAMES = [task.name for task in tasks()]


def solved(*edits):
    """The worked solutions as a student sees them, with each (task, old, new) edit made."""
    namespace = {"np": np}
    for task in tasks():
        code = task.solution
        for name, old, new in edits:
            if name == task.name:
                assert old in code
                code = code.replace(old, new)
        exec(code, namespace)
    return namespace


@pytest.mark.parametrize("task", tasks(), ids=NAMES)
def test_two_right_solutions_pass(task):
    for seed, solve in enumerate([solved()[task.name], getattr(other_ways, task.name)]):
        verdict = check(task.name, solve, seed=seed)
        assert verdict.passed and verdict.marks == verdict.out_of == task.marks


@pytest.mark.parametrize("task", tasks(), ids=NAMES)
def test_the_example_of_a_statement_is_what_its_solution_gives(task):
    namespace = {"np": np}
    for name in (*task.needs, task.name):
        exec(gbt.course.solution(name), namespace)
    (example,) = re.findall(r"```pycon\n(.*?)```", task.statement, re.DOTALL)
    test = doctest.DocTestParser().get_doctest(example, namespace, task.name, None, 0)
    failed, attempted = doctest.DocTestRunner().run(test)
    assert attempted > failed == 0
    assert f"`{task.stub.splitlines()[0][4:-1]}`" in task.statement


@pytest.mark.parametrize("task", tasks(), ids=NAMES)
def test_a_stub_earns_nothing(task):
    namespace = {}
    exec(task.stub, namespace)
    verdict = check(task.name, namespace[task.name])
    assert (verdict.passed, verdict.marks) == (False, 0)
    assert f"{task.name} is not written yet" in str(verdict)


def test_the_marks_add_up():
    assert sum(task.marks for task in tasks()) == 100


SORTING = "x, g, h = x[order], g[order], h[order]"
UPDATE = "score + eta * predict_tree(tree, X)"

# By the task that is checked: the old and new text of its solution, and words of the diagnosis.
# A fourth item names an earlier task, whose solution is edited in its place.
WRONG = {
    "gini": [
        ("1 - np.sum", "np.sum", "subtract from 1"),
        ("counts / len(labels)", "counts", "square the counts"),
        ("1 - np.sum(p**2)", "-np.sum(p * np.log2(p))", "entropy"),
        ("1 - np.sum(p**2)", "2 * labels.mean() * (1 - labels.mean())", "labels are 0 and 1"),
    ],
    "gradients": [
        ("p - y", "y - p", "sign of g"),
        ("1 / (1 + np.exp(-score))", "score", "for a probability"),
        ("exp(-score)", "exp(score)", "drop the minus"),
        ("return g, h", "return h, g", "swap g and h"),
    ],
    "leaf_weight": [
        ("(H + lam)", "H", "leave out λ"),
        ("-G /", "G /", "minus sign"),
        ("(H + lam)", "H + lam", "brackets"),
    ],
    "split_gain": [
        (" + lam", "", "leave out λ"),
        (" / 2 - gamma", " - gamma", "leave out the ½"),
        (" - gamma", "", "leave out γ"),
        ("parent) / 2 - gamma", "parent - gamma) / 2", "γ inside"),
        ("H_R + lam)\n    return", "H_R + 2 * lam)\n    return", "λ twice"),
    ],
    "best_split": [
        ("lam, 0)", "0, 0)", "leave out λ"),
        (" / 2 - gamma", " - gamma", "leave out the ½", "split_gain"),
        (" - parent", "", "parent's term", "split_gain"),
        ("x[i] == x[i + 1]", "False", "two equal values"),
        ("(x[i] + x[i + 1]) / 2", "x[i]", "not a midpoint"),
        ("x[i + 1]) / 2", "x[i + 1]) // 2", "halve with //"),
        ("G_L += g[i]", "if x[i] == x[i + 1]: continue\n        G_L += g[i]", "before adding"),
        ("return best", "return best and (best[0], round(best[1], 2))", "round it"),
        (SORTING, "pass", "forget to sort"),
        (SORTING, "x = x[order]", "not g and h with it"),
        ("len(x) - 1", "len(x) - 2", "last threshold"),
        (SORTING, SORTING + "; h[:] = 1", "count the rows"),
        ("return best", "return best and best[::-1]", "swap the threshold and the gain"),
    ],
    "grow_tree": [
        ("g, h, lam)\n        if", "g, h, 0)\n        if", "leave out λ"),
        ("max_depth == 0", "max_depth < 0", "one level too many"),
        ("max_depth == 0", "max_depth <= 1", "one level too few"),
        ("max_depth - 1", "max_depth", "lower max_depth"),
        ("range(X.shape[1])", "[0]", "first column"),
        ("-G /", "G /", "minus sign", "leaf_weight"),
    ],
    "predict_tree": [
        ("x <= node", "x < node", "< for ≤"),
        ("x <= node", "x > node", "swap left and right"),
        ('node.get("missing_left", False)', "False", "every missing value right"),
    ],
    "boost": [
        ("eta * ", "", "leave η out"),
        ("score + eta", "score - eta", "subtract the tree"),
        ("score + eta", "eta", "replace the scores"),
        (UPDATE, "score", "update the scores"),
        ("p - y", "y - p", "sign of g", "gradients"),
    ],
    "histogram": [
        ("edges, x)", 'edges, x, side="right")', "into the next bin"),
        ("weights=h, ", "", "count the rows"),
        ("return G, H", "G[bins] = g; H[bins] = h; return G, H", "only one row of each bin"),
        ("return G, H", "G[-1] = H[-1] = 0; return G, H", "drop the missing"),
        (", minlength=len(edges) + 1", "", "empty bin"),
    ],
    "histogram_split": [
        ("in True, False", "in [False]", "only on the right"),
        ("in True, False", "in [True]", "only on the left"),
        ("len(G) - 1", "len(G) - 2", "skip the last v"),
        ("lam, 0)", "0, 0)", "leave out λ"),
        ("best = None", "best = None; G[-1] = H[-1] = 0", "drop the missing"),
    ],
    "histogram_tree": [
        ("np.isnan(x), missing_left", "np.isnan(x), False", "every missing value right"),
        ("x <= threshold", "x < threshold", "< for ≤"),
        ("max_depth == 0", "max_depth < 0", "one level too many"),
        ("in True, False", "in [False]", "only on the right", "histogram_split"),
    ],
    "goss_weights": [
        ("np.abs(g)", "g", "not by |g|"),
        ("-np.abs(g)", "np.abs(g)", "smallest gradients"),
        ("= (1 - a) / b", "= 1", "weigh up"),
        ("= (1 - a) / b", "= 1 / b", "by 1 / b"),
        ("replace=False", "replace=True", "with replacement"),
        ("round(b * n)", "round(b * (n - n_kept))", "share of the rest"),
        ("rng.choice", "np.random.default_rng(0).choice", "at random"),
    ],
    "booster": [
        ("(w * h)[used]", "h[used]", "g, but not h"),
        ("(w * g)[used], (w * h)[used]", "g[used], h[used]", "forget the weights"),
        ("w = sample(g)", "w = w if trees else sample(g)", "sample only once"),
        (UPDATE, UPDATE + " * used", "only the sampled rows"),
        ("eta * ", "", "leave η out"),
    ],
}


@pytest.mark.parametrize(
    "name, wrong",
    [pytest.param(name, own, id=f"{name}: {own[2]}") for name in NAMES for own in WRONG[name]],
)
def test_a_typical_slip_is_named(name, wrong):
    old, new, words, *edited = wrong
    verdict = check(name, solved((edited[0] if edited else name, old, new))[name])
    assert not verdict.passed and verdict.marks < verdict.out_of / 2
    assert words in verdict.slip
    assert verdict.slip.count("?") == 1


def test_two_slips_at_once_are_both_named():
    edits = ("split_gain", " + lam", ""), ("split_gain", " / 2 - gamma", " - gamma")
    verdict = check("best_split", solved(*edits)["best_split"])
    assert verdict.slip == "Did you leave out λ? Did you leave out the ½?"


def test_a_slip_is_not_given_as_the_cause_of_an_exception():
    edits = ("best_split", "lam, 0)", "0, 0)"), ("best_split", "G, H =", "x[1]; G, H =")
    verdict = check("best_split", solved(*edits)["best_split"])
    assert "IndexError" in verdict.mistake
    assert verdict.slip == "Other inputs get wrong numbers. Did you leave out λ?"


def test_an_unknown_slip_gets_no_false_name():
    verdict = check("split_gain", lambda *sums: other_ways.split_gain(*sums) + 0.123)
    assert not verdict.passed and verdict.slip == ""


def test_a_verdict_shows_a_small_input_that_can_be_pasted_and_the_first_wrong_number(capsys):
    solve = solved(("grow_tree", "g, h, lam)\n        if", "g, h, 0)\n        if"))["grow_tree"]
    verdict = check("grow_tree", solve)
    printed = capsys.readouterr().out
    assert printed == f"{verdict}\n"
    pasted = {}
    exec("\n".join(line.strip() for line in printed.splitlines()[2:-1]), {"np": np}, pasted)
    np.testing.assert_equal(pasted, verdict.failing_input)
    assert len(pasted["X"]) == 2
    wrong = solve(**pasted)["gain"]
    right = solved()["best_split"](pasted["X"][:, 0], pasted["g"], pasted["h"], pasted["lam"])[1]
    assert printed.endswith(
        f"node 0: gain {wrong:.2f}, where {right:.2f} is right. Did you leave out λ?\n"
    )


def test_a_failure_on_long_inputs_is_cut_down_to_the_shortest():
    verdict = check("gini", lambda labels: other_ways.gini(labels) + (len(labels) > 14))
    assert len(verdict.failing_input["labels"]) == 15


def test_the_examples_cannot_be_hard_coded():
    seen = {}

    def recorded(*inputs):
        return seen.setdefault(repr(inputs), other_ways.best_split(*inputs))

    assert check("best_split", recorded).passed
    assert check("best_split", lambda *inputs: seen.get(repr(inputs)), seed=1).marks <= 1
    assert check("best_split", lambda *inputs: (1.5, 9.5)).marks == 0


def holds_itself():
    tree = {"feature": 0, "threshold": 1, "gain": 1}
    tree["left"] = tree["right"] = tree
    return tree


NO_COLUMN = {"feature": 9, "threshold": 1, "gain": 1, "left": {"value": 0}, "right": {"value": 0}}
JUNK = [None, "0.5", np.nan, (np.inf, np.nan), (1, 2, 3), [[1], [1, 2]], {}, 1j, 10**400, print]
JUNK += [holds_itself(), NO_COLUMN, [NO_COLUMN], np.zeros((2, 2, 2)), (None, None), []]


@pytest.mark.parametrize("name", NAMES)
def test_any_wrong_kind_of_answer_fails_with_a_reason(name):
    for junk in JUNK:
        verdict = check(name, lambda *inputs, junk=junk: junk, quiet=True)
        assert not verdict.passed and verdict.mistake


def endless(labels):
    return endless(labels)


@pytest.mark.parametrize(
    "solve, words",
    [
        (lambda labels: labels[99], "IndexError: index 99 is out of bounds"),
        (lambda labels: np.concatenate([]), "in <lambda>, line"),
        (lambda labels: sys.exit(3), "called exit"),
        (lambda labels: sys.stdout.close(), "forget to return"),
        (endless, "reach a leaf"),
        (lambda: 0, "gini(labels)"),
        (0.5, "not a function"),
    ],
)
def test_a_broken_function_is_survived(solve, words):
    assert words in str(check("gini", solve))


def test_printing_is_shown_only_for_the_failing_input(capsys):
    def talkative(labels):
        print("labels:", labels)
        return other_ways.gini(labels)

    assert check("gini", talkative, quiet=True).passed
    assert capsys.readouterr().out == ""
    verdict = check("gini", lambda labels: 2 * talkative(labels))
    assert verdict.printed == f"labels: {verdict.failing_input['labels']}\n"


def test_an_interrupt_stops_the_grader():
    def interrupted(labels):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        check("gini", interrupted)


def test_an_unknown_task_is_refused_with_the_names():
    with pytest.raises(ValueError, match="no task 'bestsplit'.* best_split,"):
        check("bestsplit", print)
