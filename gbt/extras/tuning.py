"""Resolve the parameters that are "auto", by cross-validation on the training data alone.

What the search finds is a *path length*: the best number of rounds times the learning rate. It
hardly depends on the rate, so the search takes long steps and the final fit takes short ones.

A short probe first tells two kinds of table apart. On most, noise limits the model, and the search
must above all not overfit. On a *clean* table the trees' own shape is the limit, so it also gets
slanted columns or settings of its own, and a single fold is enough to judge them.
"""

from gbt.boosters.config import Config
from gbt.data.checked import Data
from gbt.data.folds import count_units
from gbt.extras import crossing
from gbt.extras.clean_tables import COLUMN_SHARE, MANY_CLASSES
from gbt.extras.cost_complexity import choose_alpha
from gbt.extras.crossing import Offer
from gbt.extras.search import FOLDS, SEARCH_ROUNDS, Plan, Search, Trial

FEWEST_ROWS = 10  # With fewer there is nothing to cross-validate, and the plain defaults stand.
PROBE_ROUNDS = 70
# A table is clean if the probe keeps less than a share of its first round's loss:
CLEAN = 1 / 3  # this one,
CLEAN_IF_UNFINISHED = 0.85  # or this one, if it was still gaining when its rounds ran out.

DEPTHS = (1, 2, 4, 6, 8, 10)
FIRST_DEPTH = 4
USUAL_DEPTH = 6
WORTH_DEPTH = 0.02  # Deeper trees are dear, so on a clean table they must save this share.

NOISY = 0.9  # If a trial keeps more of its first round's loss, crosses would find only noise.
FEWEST_CROSSED = 1000  # On fewer rows, the folds would choose crosses by luck.
WORTH_CROSSING = 0.005  # the least share of the held-out loss that pairs or directions must save
LUCK = 0.01  # Two trials that are as good as each other can differ by this share.
DECISIVE = 0.15  # If directions save so much within the probe's rounds, no plainer trial is run.
PAIR_ROUNDS = 70  # A round on all the pairs is dear, and so many show which of them count.

SLOWDOWN = 5  # The final fit's rate is the search's divided by this.
FINAL_ROUNDS = 1000  # the most that the final fit is given
DIRECTED_ROUNDS = 800  # the same with directions, which make each round dearer and worth more

PLAIN = {
    "n_estimators": 100,
    "learning_rate": 0.1,
    "max_depth": 6,
    "outputs": "separate",
    "crosses": False,
    "colsample_bynode": COLUMN_SHARE,
    "ccp_alpha": 0.0,
}


def _choose_outputs(config: Config, data: Data) -> str:
    can_share = config.leaf == "constant" and not any(config.against_sharing.values())
    return "shared" if can_share and data.n_classes >= MANY_CLASSES else "separate"


def _walk_path(config: Config, length: float, search_rate: float, most_rounds: int) -> Config:
    """Set whichever of the rounds and the rate are "auto", so that their product is `length`."""
    rounds = config.n_estimators
    rate = config.learning_rate
    if "n_estimators" in config.auto:
        if "learning_rate" in config.auto:
            rate = max(search_rate / SLOWDOWN, length / most_rounds)
        rounds = max(1, round(length / rate))
    elif "learning_rate" in config.auto:
        rate = min(length / rounds, 1.0)
    return config.changed(learning_rate=rate, n_estimators=rounds)


def _is_clean(probe: Trial) -> bool:
    if probe.keeps_over(CLEAN_IF_UNFINISHED):
        return False
    is_a_loss = probe.badness() >= 0  # A share of a score, such as minus the AUC, says nothing.
    return not probe.has_ended or (is_a_loss and not probe.keeps_over(CLEAN))


def _try_depths(search: Search, best: Trial, worth_depth: float = 0.0) -> Trial:
    """Go deeper while that helps, and otherwise shallower."""
    if "max_depth" not in search.config.auto:
        return best
    for step in 1, -1:
        while 0 <= (place := DEPTHS.index(best.plan.depth) + step) < len(DEPTHS):
            if step < 0 and best.curves.shape[1] == SEARCH_ROUNDS:
                break  # Shallower trees would run out of rounds all the sooner.
            trial = search.run(best.plan._replace(depth=DEPTHS[place]))
            if not trial.beats(best, worth_depth if DEPTHS[place] > USUAL_DEPTH else 0.0):
                break
            best = trial
    return best


def _with_best_pairs(search: Search, plan: Plan) -> tuple[Plan, Trial]:
    """The plan with the pairs that trees use most, and the short trial of them all."""
    candidates = search.candidates
    offer = plan.offer._replace(has_scores=candidates.has_scores, pairs=candidates.pairs)
    with_all = search.run(plan._replace(offer=offer), PAIR_ROUNDS)
    kept = crossing.most_used(offer.pairs, with_all.models)
    return plan._replace(offer=offer._replace(pairs=kept)), with_all


def _try_pairs(search: Search, best: Trial) -> Trial:
    """They come last, since so many can drown the other crosses."""
    if not search.candidates.pairs:
        return best
    plan, with_all = _with_best_pairs(search, best.plan)
    if not with_all.beats(best, WORTH_CROSSING, PAIR_ROUNDS):
        return best
    if with_all.has_ended:
        return with_all._replace(plan=plan)
    return search.better(best, plan, -LUCK)  # The pairs have won once, so only a clear loss counts.


def _search_noisy_table(search: Search, probe: Trial, may_cross: bool) -> Trial:
    """The depth comes first, since trees that overfit would hide what crosses gain."""
    best = _try_depths(search, search.run(probe.plan))
    if not may_cross or best.keeps_over(NOISY):
        return best
    if search.find_candidates(best).has_scores:
        depth = best.plan.depth
        if "max_depth" in search.config.auto and depth == FIRST_DEPTH:
            # One split on a score does the work of several.
            depth = DEPTHS[DEPTHS.index(FIRST_DEPTH) - 1]
        best = search.better(best, Plan(depth, Offer(has_scores=True)))
    return _try_pairs(search, best)


def _search_clean_table(search: Search, probe: Trial, may_cross: bool) -> Trial:
    """The crosses come first, since with them shallower trees will often do."""
    probe = search.suit_clean_table(probe)
    if not may_cross:
        return _try_depths(search, search.run(probe.plan), WORTH_DEPTH)
    candidates = search.find_candidates(probe)
    scored = probe.plan._replace(offer=Offer(candidates.has_scores))
    directed = probe.plan._replace(offer=Offer(candidates.has_scores, candidates.has_directions))
    begun = search.run(directed, PROBE_ROUNDS)
    if begun.beats(probe, DECISIVE, PROBE_ROUNDS):
        best = search.run(directed)
    else:
        best = search.better(search.run(probe.plan), scored)
        if begun.beats(best, WORTH_CROSSING, PROBE_ROUNDS):  # Directions gain early, or never.
            best = search.better(best, directed, WORTH_CROSSING)
    return _try_depths(search, _try_pairs(search, best), WORTH_DEPTH)


def _take_crosses(search: Search, probe: Trial) -> Trial:
    """`crosses=True` asks which crosses are best, and not whether they help."""
    best = _try_depths(search, search.run(probe.plan))
    candidates = search.find_candidates(best)
    has_directions = candidates.has_directions and _is_clean(probe)
    plan = best.plan._replace(offer=Offer(candidates.has_scores, has_directions))
    if candidates.pairs:
        plan, _ = _with_best_pairs(search, plan)
    return search.run(plan) if search.config.auto else best._replace(plan=plan)


def _best_trial(search: Search, wants_crosses: bool) -> Trial:
    config = search.config
    first_plan = Plan(FIRST_DEPTH if "max_depth" in config.auto else config.max_depth)
    probe = search.run(first_plan, PROBE_ROUNDS)
    if wants_crosses and "crosses" not in config.auto:
        return _take_crosses(search, probe)
    is_large = len(search.data.rows) >= FEWEST_CROSSED
    may_cross = wants_crosses and is_large and config.outputs != "shared"
    if _is_clean(probe):
        return _search_clean_table(search, probe, may_cross)
    return _search_noisy_table(search, probe, may_cross)


def tune(config: Config, data: Data, seed: int, may_cross: bool = True) -> tuple[Config, Data]:
    """The configuration with a value for each "auto", and the data with any crosses."""
    if "outputs" in config.auto:
        config = config.changed(outputs=_choose_outputs(config, data))
    if "crosses" in config.auto and not crossing.can_cross(config, data):
        config = config.changed(crosses=False)
    wants_crosses = may_cross and config.crosses and not data.schema.crosses
    if not (config.auto or wants_crosses):
        return config, data

    fewest = FEWEST_ROWS if data.groups is None else FOLDS
    if len(data.rows) < FEWEST_ROWS or (count_units(data) < fewest and data.cv is None):
        return config.changed(**{name: PLAIN[name] for name in config.auto}), data
    if "ccp_alpha" in config.auto:
        return config.changed(ccp_alpha=choose_alpha(config, data, seed)), data

    search = Search(config, data, seed)
    best = _best_trial(search, bool(wants_crosses))
    data = search.crossed(data, best.plan.offer, data.rows)
    if "crosses" in config.auto:
        config = config.changed(crosses=bool(data.schema.crosses))
    most_rounds = DIRECTED_ROUNDS if best.plan.offer.has_directions else FINAL_ROUNDS
    tuned = _walk_path(config, search.path_length(best), search.rate, most_rounds)
    return tuned.changed(max_depth=best.plan.depth, **search.settled), data
