import pytest
from hypothesis import given
from hypothesis import strategies as st

from gantune.search.pruning import PATIENCE, Standings, has_levelled_off

EPOCHS = 16


def train(standings, scores, sign=1):
    """The record of a trial whose score at each epoch is given."""
    record = {"state": "complete", "progress": []}
    for epoch in range(1, len(scores) + 1):
        record["progress"].append((epoch, sign * min(scores[:epoch])))
        if standings.bar().is_missed_by(record):
            record["state"] = "pruned"
            break
    standings.add(record)
    return record


@pytest.mark.parametrize("sign", [1, -1])
def test_a_slow_starter_that_is_catching_up_is_spared_and_one_that_is_stuck_is_not(sign):
    standings = Standings(EPOCHS, sign)
    train(standings, [1.0] * EPOCHS, sign)
    assert train(standings, [0.9 + 8 * 0.6**epoch for epoch in range(EPOCHS)], sign)["state"] == "complete"
    stuck = train(standings, [1.1] * EPOCHS, sign)
    assert (stuck["state"], len(stuck["progress"])) == ("pruned", 2)


def test_a_generator_with_no_spread_at_first_is_not_pruned_on_its_first_score():
    standings = Standings(EPOCHS, 1)
    train(standings, [1.0] * EPOCHS)
    assert not standings.bar().is_missed_by({"progress": [(5, 9.0)]})


def test_a_failed_trial_sets_no_bar():
    standings = Standings(EPOCHS, 1)
    standings.add({"state": "failed", "progress": [(1, 0.0), (2, 0.0)]})
    assert train(standings, [1.0] * EPOCHS)["state"] == "complete"


@given(st.lists(st.lists(st.integers(0, 30), min_size=EPOCHS, max_size=EPOCHS), min_size=1, max_size=8))
def test_the_best_score_seen_is_always_a_complete_trials(curves):
    standings = Standings(EPOCHS, 1)
    records = [train(standings, curve) for curve in curves]
    assert min((each["progress"][-1][1], each["state"]) for each in records)[1] == "complete"


def test_a_trial_levels_off_after_its_patience():
    progress = list(enumerate([2.0] + [1.0] * (PATIENCE + 1)))
    assert has_levelled_off({"progress": progress})
    assert not has_levelled_off({"progress": progress[:-1]})
