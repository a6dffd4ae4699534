from processes import journal
from small_runs import garch_prices, search_here

PRICES = garch_prices(["A"])


def test_raising_the_budget_adds_only_new_trials(tmp_path):
    def trials(budget):
        search = {"trials": budget, "epochs": 1}
        search_here(PRICES, tmp_path, final_stage=False, models={"bilstm": {"window": 5}}, search=search)
        return journal(tmp_path, "trial")

    first, both = trials(10), trials(20)
    assert both[:10] == first
    assert [trial["trial"] for trial in both] == list(range(20))
    assert len({str(trial["settings"]) for trial in both}) == 20
