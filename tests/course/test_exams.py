"""The exam questions are distinct, their answers are the engine's, and their LaTeX compiles."""

import math
import re
from fractions import Fraction

import numpy as np
import pytest

import gbt
from gbt.course import paper, quiz
from gbt.course.exams.papers import KINDS, MOST_QUESTIONS
from gbt.course.exams.question import tex
from tests.latex import compiled

N = 25
kinds = pytest.mark.parametrize("kind", KINDS)


def assert_close(engines, answer):
    np.testing.assert_allclose(engines, np.array(answer, float), atol=1e-9)


def column(values):
    return np.array(values, float)[:, None]


def stump(X, g, h, lam, **settings):
    """A model and its data. Under the squared loss from 0, y = −g / h with the weight h is g, h."""
    g, h = np.array(g, float), np.array(h, float)
    y = np.divide(-g, h, out=np.zeros(len(g)), where=h > 0)
    plain = {"max_depth": 1, "min_samples_leaf": 1, "split_method": "exact", "n_jobs": 1}
    model = gbt.BoostingRegressor(
        n_estimators=1, learning_rate=1, base_score=0.0, reg_lambda=lam, **plain | settings
    )
    return model.fit(X, y, sample_weight=h), {"X": X, "y": y, "sample_weight": h}


@kinds
def test_a_class_gets_distinct_questions_and_a_seed_gives_them_again(kind):
    texts = [question.to_markdown() for question in quiz(kind, n=80, seed=3)]
    assert len(set(texts)) == 80 and not any("Solution" in text for text in texts)
    assert [str(question) for question in quiz(kind, n=2, seed=3)] == texts[:2]
    assert str(quiz(kind, seed=4)[0]) != texts[0]


@pytest.mark.slow
@kinds
def test_every_kind_has_as_many_questions_as_may_be_asked_for(kind):
    assert len(quiz(kind, n=MOST_QUESTIONS)) == MOST_QUESTIONS


def value_of(formula):
    """A formula of numbers only, worked out. Any other gives None."""
    code = re.sub(r"\\left|\\right", "", formula).replace("[", "(").replace("]", ")")
    code = re.sub(r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))", code)
    code = re.sub(r"\\log_2 (\(\(\d+\)/\(\d+\)\)|1)", r"* log2(\1)", code)
    code = re.sub(r"\\ln (.*)", r"* ln(\1)", code)
    code = re.sub(r"\) *\(", ")*(", code).replace(r"\cdot", "*").replace("^", "**")
    is_numbers = re.fullmatch(r"([-+*/(). \d]|log2|ln)+", code)
    return eval(code, {"log2": math.log2, "ln": math.log}) if is_numbers else None


@kinds
def test_every_equation_in_a_solution_is_true(kind):
    n_checked = 0
    for question in quiz(kind, N):
        for formula in question.to_markdown(solution=True).split("$")[1::2]:
            values = [value_of(side) for side in re.split(r"=|\\approx", formula)]
            values = [value for value in values if value is not None]
            tolerance = 0.006 if "approx" in formula else 1e-12
            assert values == pytest.approx(values[:1] * len(values), abs=tolerance), formula
            n_checked += len(values) > 1
    assert n_checked >= N


def test_newton_splits_are_the_engines():
    for question in quiz("newton_split", N):
        data, answer = question.data, question.answer
        X, y = column(data["x"]), np.array(data["y"], float)
        model = stump(X, data["g"], data["h"], data["lam"], min_split_gain=data["gamma"])[0]
        model.set_params(base_score=float(data["score"])).fit(X, y)
        assert_close(model.explain_split(X, y).candidates["gain"], answer["gains"])
        nodes = model.trees_[0].nodes
        assert_close(
            nodes[["threshold", "gain"]][0].tolist(), [answer["threshold"], answer["gain"]]
        )
        assert_close(nodes["value"][1:], answer["weights"])
        assert isinstance(answer["gain"], Fraction) and answer["gains"].count(answer["gain"]) == 1
        assert f"Its gain, ${tex(answer['gain'])}$" in question.to_latex(solution=True)


@pytest.mark.parametrize("kind", ["gini", "entropy"])
def test_impurities_are_the_engines(kind):
    for question in quiz(kind, N):
        data, answer = question.data, question.answer
        X, y = np.column_stack([data["A"], data["B"]]), data["y"]
        why = gbt.DecisionTreeClassifier(criterion=kind, max_depth=1).fit(X, y).explain_split(X, y)
        assert_close(why.candidates["gain"] / len(y), list(answer["gains"].values()))
        assert why.candidates["chosen"].tolist() == [own == answer["feature"] for own in "AB"]
        assert re.search(rf", node .* = {float(answer['impurity']):.4g}\n", str(why))


@pytest.mark.parametrize("criterion", ["gini", "error"])
def test_adaboosts_rounds_are_the_engines(criterion):
    for question in quiz("adaboost", N):
        data, answer = question.data, question.answer
        X, y, w = column(data["x"]), data["y"], np.array(data["w"], float)
        model = gbt.AdaBoostClassifier(n_estimators=1, criterion=criterion).fit(X, y, w)
        assert model.trees_[0].nodes["threshold"][0] == answer["threshold"]
        assert model.predict(X)[0] == answer["left_class"] == -model.predict(X)[-1]
        assert_close(model.estimator_errors_[0], answer["error"])
        assert_close(model.estimator_weights_[0], 2 * answer["alpha"])
        table = model.explain_round(X, y, sample_weight=w).table
        assert_close(table["next_weight"], answer["next_weights"])


def test_default_directions_are_the_engines():
    for question in quiz("default_direction", N):
        data, answer = question.data, question.answer
        model, rows = stump(column(data["x"]), data["g"], data["h"], data["lam"])
        for name in "threshold", "missing_left", "gain":
            assert_close(model.trees_[0].nodes[name][0], answer[name])
        tried = model.explain_split(**rows).candidates.sort_values(["threshold", "missing_goes"])
        assert_close(tried["gain"][np.isfinite(tried["threshold"])], answer["gains"])
        assert_close(model.predict([[np.nan]]), answer["weight"])


def test_weighted_quantiles_are_the_engines():
    for question in quiz("weighted_quantiles", N):
        data, answer = question.data, question.answer
        X, method = column(data["x"]), gbt.Approx(float(data["eps"]))
        for h, name in (np.ones(len(X)), "unweighted"), (data["h"], "thresholds"):
            model, rows = stump(X, data["x"], h, 1, split_method=method)
            assert_close(model.explain_round(**rows).thresholds(0), answer[name])
        assert_close(model.explain_split(**rows).histogram(0)["H"], answer["buckets"])


def test_subtracted_histograms_are_the_engines():
    for question in quiz("histogram_subtraction", N):
        data, answer = question.data, question.answer
        right = slice(data["n_left"], None)
        own = column(data["bins"][right]), data["g"][right], data["h"][right]
        model, rows = stump(*own, data["lam"], split_method="hist")
        why = model.explain_split(**rows)
        for name in "GH":
            assert_close(why.histogram(0)[name], answer["right"][name])
        assert_close(why.candidates["gain"], answer["gains"])
        assert model.trees_[0].nodes["threshold"][0] == answer["bin"] + 0.5


def test_goss_is_the_engines():
    for question in quiz("goss", N):
        data, answer = question.data, question.answer
        X, w = column(data["x"]), np.array(answer["weights"])
        sampler = gbt.GOSS(float(data["a"]), float(data["b"]))
        model, rows = stump(X, data["g"], np.ones(10), 1, sampler=sampler, random_state=0)
        engines = model.explain_round(**rows).weights
        assert (np.flatnonzero(engines == 1) + 1).tolist() == answer["kept"]
        assert_close(np.sort(engines), np.sort(w))

        model, rows = stump(float(data["threshold"]) < X, w * data["g"], w, data["lam"])
        split = model.explain_split(**rows).candidates.iloc[0]
        sums = split[["G_left", "H_left", "G_right", "H_right", "gain"]].astype(float)
        assert_close(sums, [answer[name] for name in ("G_L", "H_L", "G_R", "H_R", "gain")])


@pytest.mark.parametrize(
    "arguments, words",
    [(["newton"], "newton_split"), (["gini", 10**6], "0 to 1000"), (["gini", 2.5], "whole")],
)
def test_what_cannot_be_drawn_is_refused(arguments, words):
    with pytest.raises(ValueError, match=words):
        quiz(*arguments)


@pytest.mark.slow
@pytest.mark.parametrize("solution", [False, True])
def test_a_paper_compiles(solution, tmp_path):
    questions = [question for kind in KINDS for question in quiz(kind, 10)]
    text = compiled(paper(questions, "Trees & boosting: 100% of $5", solution), tmp_path)
    assert text.startswith("Trees & boosting: 100% of $5") and "Question 80" in text
    assert text.count("Solution.") == 80 * solution


@pytest.mark.slow
def test_a_question_compiles_in_a_bare_document(tmp_path):
    latex = "".join(quiz(kind)[0].to_latex(solution=True) for kind in KINDS)
    assert compiled(latex, tmp_path).count("Solution.") == len(KINDS)
