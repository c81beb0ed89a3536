"""The kernel's side of the live page, asked as the page would ask it but with no browser."""

import json
import pickle
import threading

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.model_selection import KFold, cross_val_score

import gbt
from gbt.explorer import exploring
from gbt.explorer.live import searches, widget
from gbt.explorer.live.controls import changed_by
from tests.pages import decoded
from tests.tables import assert_same_model, classes, frame, numbers

X, Y = frame(200)
FEW = {"n_estimators": 5, "max_depth": 3, "random_state": 0}
FOLDS = KFold(5, shuffle=True, random_state=0)


class Page:
    """Stands where the script does, at the other end of the widget's messages."""

    def __init__(self, model, *rows, **options):
        self.explorer = gbt.explore(model, *rows, **options)
        self.explorer.send = lambda content, buffers=(): self.replies.extend(buffers)
        self.number = None
        self.open()

    def ask(self, ask, **arguments):
        self.replies = []
        question = {"id": "1", "ask": ask, "page": self.number, **arguments}
        self.explorer._handle_custom_msg(json.loads(json.dumps(question)), [])
        (reply,) = map(json.loads, self.replies)
        if "error" in reply:
            raise ValueError(reply["error"])
        return reply

    def open(self):
        self.opened = self.ask("open")
        self.number = self.opened["page"]
        return self.opened["outcome"]

    def round(self, index, model=0):
        wanted = [[index] * (place == model) for place in range(len(self.opened["models"]))]
        return self.ask("move", rounds=wanted, dot=None)["rounds"][model][0]

    def search(self, index, node, **more):
        model = len(self.opened["models"]) - 1
        return self.ask("search", model=model, round=index, node=node, **more)["search"]

    def refit(self, ask, **arguments):
        self.ask(ask, **arguments)
        if job := self.explorer._session.job:
            job.thread.join()
        self.ask("status")
        return self.open()

    def change(self, name, value):
        return self.refit("change", name=name, value=value)

    def overrule(self, index, node, name, place):
        """Take a candidate of a feature, and return the rows that it sends left."""
        curve = next(own for own in self.search(index, node)["curves"] if own["name"] == name)
        n_left, way = curve["n"][place], curve["missingLeft"][place]
        self.refit(
            "overrule", round=index, node=node, column=curve["column"], n=n_left, missing=way
        )
        return n_left


@pytest.fixture(autouse=True)
def in_a_notebook(monkeypatch):
    monkeypatch.setattr(exploring, "_has_a_reader", lambda: True)


def fitted(**params):
    return gbt.BoostingRegressor(**FEW | params).fit(X, Y)


def test_every_node_has_every_candidate_of_explain_split():
    model = fitted()
    page = Page(model, X, Y)
    for index in 4, 0:
        assert page.round(index)["tree"]["n"] == model.trees_[index].nodes["n"].tolist()
        for node in reversed(range(len(model.trees_[index].nodes))):
            why, search = model.explain_split(X, Y, index, node), page.search(index, node)
            assert search["stopped"] == why.stopped
            sent = [(c["name"], n, G) for c in search["curves"] for n, G in zip(c["n"], c["G"])]
            true = why.candidates[["feature", "n_left", "G_left"]].itertuples(index=False)
            for a, b in zip(sorted(sent), sorted(true), strict=True):
                assert a[:2] == b[:2] and a[2] == pytest.approx(b[2], rel=1e-7)


def test_what_is_too_much_for_one_answer_can_all_be_fetched(monkeypatch):
    monkeypatch.setattr(searches, "CURVE_POINTS", 10)
    table, y = numbers(60, 130)
    model = gbt.BoostingRegressor(**FEW | {"n_estimators": 1}, split_method=gbt.Hist(8))
    page = Page(model.fit(table, y), table, y)
    first = page.search(0, 0)
    assert (len(first["curves"]), first["more"]) == (100, 30)
    every = page.search(0, 0, listed=100)
    assert sorted(curve["column"] for curve in every["curves"]) == list(range(130))
    for whole in False, True:
        curve = page.ask("curve", model=0, round=0, node=0, column=7, whole=whole)["curve"]
        assert (curve["rivals"]["exact"]["n"] == list(range(1, 60))) == whole


def test_any_row_can_be_followed_by_its_label():
    table = X.set_axis([f"p{k}" for k in range(200)])
    model = fitted(subsample=0.5)
    page = Page(model, table, Y, dots=3)
    label = next(
        own for own in table.index if own not in page.opened["models"][0]["rows"]["labels"]
    )
    dot = page.ask("follow", label=label)["dot"]
    assert page.ask("move", rounds=[[]], dot=dot)["stale"]
    page.open()
    assert page.opened["models"][0]["rows"]["labels"][dot] == label
    (story,) = page.ask("move", rounds=[[]], dot=dot)["rows"]
    staged = [own[0] for own in model.staged_predict(table.loc[[label]])]
    assert story["predictions"] == pytest.approx(staged, rel=1e-6)
    drawn = [int(label[1:]) in model.explain_split(X, Y, k).rows for k in range(5)]
    assert story["kinds"] == drawn and story["values"]["4"] == [table.loc[label, "kind"]]
    with pytest.raises(ValueError, match="no row .* 'nobody'"):
        page.ask("follow", label="nobody")


@pytest.mark.parametrize(
    ("changes", "params"),
    [
        ({"method": "exact", "max_depth": 4}, {"split_method": "exact", "max_depth": 4}),
        ({"bins": 4, "method": "approx"}, {"split_method": gbt.Approx(0.25)}),
        ({"max_depth": 2, "reg_lambda": 30}, {"max_depth": 2, "reg_lambda": 30}),
        ({"min_split_gain": 3, "learning_rate": 0.5}, {"min_split_gain": 3, "learning_rate": 0.5}),
        ({"sampler": "uniform", "share": 0.6}, {"subsample": 0.6}),
        ({"sampler": "goss", "share": 0.6}, {"sampler": gbt.GOSS(0.4, 0.2)}),
    ],
)
def test_a_change_is_the_fit_and_the_cross_validation_that_a_user_would_make(changes, params):
    model, other = fitted(cv=FOLDS), fitted(cv=FOLDS, **params)
    page = Page(model, X, Y)
    for name, value in changes.items():
        outcome = page.change(name, value)
    assert_same_model(page.explorer.model, other)
    for own, loss in (model, outcome["losses"][0]), (other, outcome["losses"][-1]):
        scores = cross_val_score(clone(own).set_params(cv=None), X, Y, cv=FOLDS, scoring=rmse)
        assert loss == pytest.approx(scores.mean())
    parting = gbt.diverge(model, other, X, Y)
    assert (outcome["parting"]["round"], outcome["parting"]["node"]) == (parting.tree, parting.node)
    is_better = outcome["losses"][-1] < outcome["losses"][0]
    assert ("better" if is_better else "worse") in outcome["verdicts"][0]["text"]
    assert {c["name"]: c["value"] for c in page.opened["controls"]}.items() >= changes.items()
    assert page.search(1, 0)["curves"]


def test_random_thresholds_do_not_take_over_the_number_of_bins():
    config, step = changed_by(gbt.BoostingRegressor()._config(), "method", "random")
    assert step == "split method: histogram → random" and config.split_method == "random"
    assert changed_by(config, "bins", 3)[0].split_method == gbt.Random(3)


def rmse(model, table, y):
    return mean_squared_error(y, model.predict(table)) ** 0.5


def test_the_loss_is_held_out_even_where_rows_are_of_one_person():
    """Each person's y is noise. A model can only remember it, which must be no use."""
    random = np.random.default_rng(0)
    person = np.repeat(np.arange(60), 4)
    table = random.normal(size=(60, 3))[person] + 1e-3 * random.normal(size=(240, 3))
    y = random.normal(size=60)[person]
    model = gbt.BoostingRegressor(**FEW, learning_rate=0.7).fit(table, y, groups=person)
    page = Page(model, table, y, groups=person)
    losses = page.change("max_depth", None)["losses"]
    assert rmse(page.explorer.model, table, y) < 0.2 and min(losses) > 0.95 * y.std()


def test_new_rows_judge_the_very_models_that_are_shown():
    (table, y), (new, y_new) = frame(200), frame(90, seed=3)
    y, y_new = classes(y, 3), classes(y_new, 3)
    model = gbt.BoostingClassifier(**FEW, early_stopping_rounds=2)
    model.fit(table, y, X_val=new, y_val=y_new)
    page = Page(model, table, y, X_val=new, y_val=y_new)
    page.ask("look", output=2, features=[1])
    page.open()
    n_left = page.overrule(1, 0, "income", 40)
    changed, outcome = page.explorer.model, page.opened["outcome"]
    assert changed.trees_[5].nodes["n"][1] == n_left
    assert (outcome["parting"]["round"], outcome["parting"]["output"]) == (1, 2)
    true = [log_loss(y_new, own.predict_proba(new)) for own in (model, changed)]
    assert outcome["losses"] == pytest.approx(true)
    a, b = (np.log(own.predict_proba(new)[np.arange(90), y_new]) for own in (model, changed))
    is_chance = abs((a - b).mean()) <= 2 * (a - b).std() / 90**0.5
    assert ("may be chance" in outcome["verdicts"][0]["text"]) == is_chance
    assert page.explorer._session.versions[-1].held.row_losses == pytest.approx(-b)


@pytest.mark.parametrize("name", ["age", "town"])
def test_an_overruled_model_is_a_normal_one_and_the_users_is_not_touched(name, tmp_path):
    model = fitted(cv=FOLDS)
    before = pickle.dumps(model)
    page = Page(model, X, Y)
    n_left = page.overrule(2, 1, name, 3)
    changed, tree = page.explorer.model, page.explorer.model.trees_[2]
    assert tree.describe(1).startswith(name) and tree.nodes["n"][tree.nodes["left"][1]] == n_left
    assert [page.opened["outcome"]["parting"][key] for key in ("round", "node")] == [2, 1]
    assert not np.array_equal(changed.trees_[3].values, model.trees_[3].values)
    assert page.search(2, 1)["overruled"]
    scores = cross_val_score(clone(changed).set_params(cv=None), X, Y, cv=FOLDS, scoring=rmse)
    assert page.opened["outcome"]["losses"][1] == pytest.approx(scores.mean())

    changed.save(tmp_path / "model.json")
    assert b"Overruled" in pickle.dumps(changed) and b"choosing" not in pickle.dumps(changed)
    for twin in gbt.load(tmp_path / "model.json"), pickle.loads(pickle.dumps(changed)):
        np.testing.assert_array_equal(twin.predict(X), changed.predict(X))
        chosen = twin.explain_split(X, Y, 2, 1).candidates.query("chosen")
        assert chosen[["feature", "n_left"]].to_numpy().tolist() == [[name, n_left]]
        assert_same_model(clone(twin).fit(X, Y), changed)
    assert pickle.dumps(model) == before


def test_each_change_is_undone_in_turn_and_a_split_outdates_those_after_it():
    model = fitted()
    page = Page(model, X, Y)
    stages = [model]
    for index, node in (0, 2), (3, 0), (0, 1):
        page.overrule(index, node, "height", 9)
        stages.append(page.explorer.model)
    assert [own[:3] for own in stages[-1].chooser.splits] == [(0, 0, "R"), (0, 0, "L")]
    standing = [step.split(":")[0] for step in page.opened["outcome"]["standing"]]
    assert standing == ["tree 0, node 2", "tree 0, node 1"]
    for stage in reversed(stages[:-1]):
        page.ask("undo")
        page.open()
        assert_same_model(page.explorer.model, stage)
    assert page.opened["outcome"] is None and len(page.opened["models"]) == 1


def test_quick_changes_add_up_and_outlast_their_page():
    page = Page(fitted(), X, Y)
    page.ask("change", name="max_depth", value=2)
    outcome = page.change("bins", 9)
    assert outcome["steps"] == ["the original", "depth: 3 → 2; bins: 255 → 9"]
    page.ask("rest")
    assert page.ask("undo")["stale"] and page.open() == outcome
    assert_same_model(page.explorer.model, fitted(max_depth=2, split_method=gbt.Hist(9)))


def test_thresholds_that_only_new_rows_can_tell_apart_are_said():
    parting = Page(fitted(), X, Y).change("method", "exact")["parting"]
    trees = fitted().trees_, fitted(split_method="exact").trees_
    a, b = (own[parting["round"]].nodes[parting["node"]] for own in trees)
    assert "a new row can part them" in parting["text"] and a.tobytes() != b.tobytes()


def test_a_refit_repeats_a_drawn_seed_and_a_schedule_and_forgets_later_edits():
    def slow_down(run):
        run.learning_rate *= 0.5

    table = X.copy()
    model = fitted(random_state=None, subsample=0.7, callbacks=[slow_down])
    page = Page(model, table, Y)
    table["age"] = 0.0
    model.set_params(max_depth=1).fit(table, Y)
    outcome = page.change("max_depth", 3)
    assert outcome["parting"]["node"] is None and outcome["losses"][0] == outcome["losses"][1]


@pytest.mark.parametrize(
    "model",
    [
        gbt.RandomForestRegressor(n_estimators=3, max_depth=3, random_state=0),
        gbt.AdaBoostRegressor(n_estimators=3, random_state=0),
        gbt.DecisionTreeRegressor(max_depth=3),
        gbt.BoostingRegressor(**FEW, dropout="dart", growth="leafwise"),
    ],
    ids=["forest", "adaboost", "tree", "dart"],
)
def test_other_boosters(model):
    page = Page(model.fit(X, Y), X, Y)
    assert len(page.ask("move", rounds=[[0]], dot=0)["rows"][0]["predictions"]) == len(model.trees_)
    n_left = page.overrule(0, 0, "income", 60)
    assert page.round(0, model=1)["tree"]["n"][1] == n_left
    assert None not in page.change("max_depth", 2)["losses"]


def test_a_refit_shows_progress_and_can_be_stopped():
    has_begun, may_go_on = threading.Event(), threading.Event()
    rounds = []

    class Slow(gbt.Sampler):
        def sample(self, g, h, random):
            if threading.current_thread().name == "refit":
                rounds.append(1)
                if len(rounds) == 3:
                    has_begun.set()
                    may_go_on.wait()
            return np.ones(len(g))

    model = fitted(sampler=Slow())
    page = Page(model, X, Y)
    page.ask("change", name="max_depth", value=2)
    has_begun.wait()
    job = page.explorer._session.job
    assert page.ask("status")["progress"]["text"] == "Refitting: 2 of 5"
    assert page.search(0, 0)["curves"]
    page.ask("stop")
    may_go_on.set()
    job.thread.join()
    assert len(rounds) == 3 and page.ask("status")["progress"] is None and page.open() is None


def test_what_cannot_be_done_is_said_and_changes_nothing():
    model = fitted(min_samples_leaf=22)
    page = Page(model, X, Y)
    for name, value, cause in ("max_depth", "deep", "max_depth"), ("bins", 1, "number of bins"):
        with pytest.raises(ValueError, match=cause):
            page.change(name, value)
    n_left = next(own["n"] for own in page.search(0, 0)["curves"] if own["name"] == "age")
    with pytest.raises(ValueError, match="was not made"):
        page.overrule(0, 0, "age", n_left.index(min(n_left)))
    with pytest.raises(ValueError, match="max_depth"):
        page.overrule(0, len(model.trees_[0].nodes) - 1, "age", 0)
    assert page.open() is None
    staged = fitted(warm_start=True).set_params(n_estimators=6, max_depth=2).fit(X, Y)
    with pytest.raises(ValueError, match="stages that differ in max_depth"):
        Page(staged, X, Y).change("reg_lambda", 2)
    for wrong, cause in ({"rounds": [9]}, "rounds"), ({"X_val": X}, "together"):
        with pytest.raises((ValueError, IndexError), match=cause):
            gbt.explore(model, X, Y, **wrong)


def test_a_notebook_gets_only_the_private_page(monkeypatch, tmp_path):
    outputs = []

    class Output:
        def __init__(self, forms, **options):
            outputs.append(forms)

        def update(self, forms, raw):
            outputs[-1] = forms
            is_filled.set()

    is_filled = threading.Event()
    monkeypatch.setattr(widget, "display", Output)
    model = fitted()
    page = Page(model, X, Y, dots=50)
    state = page.explorer.get_state()
    page.change("max_depth", 2)
    page.search(0, 0)
    page.explorer._ipython_display_()
    is_filled.wait()
    page.explorer.save(tmp_path / "page.html")

    monkeypatch.undo()
    private = decoded(gbt.explore(model, X, Y))
    assert decoded(outputs[1]["text/html"]) == private and private["private"]
    assert decoded((tmp_path / "page.html").read_text("utf-8")) == private
    assert len(json.dumps(outputs[0])) < 200 and page.explorer.get_state() == state
    assert all(name.startswith("_") or name in ("layout", "tabbable", "tooltip") for name in state)


def test_outside_a_notebook_the_model_is_a_copy_and_new_rows_are_drawn(monkeypatch):
    monkeypatch.undo()
    model, (new, y_new) = fitted(), frame(50, seed=3)
    explorer = gbt.explore(model, X, Y, X_val=new, y_val=y_new)
    explorer.model.set_params(max_depth=1).fit(X, Y)
    assert_same_model(explorer.model, fitted())
    assert_same_model(model, fitted())
    curve = decoded(explorer)["models"][0]["losses"][-1]
    assert curve["y"][-1] == pytest.approx(rmse(model, new, y_new), rel=1e-5)
