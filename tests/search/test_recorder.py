import pandas as pd
from small_runs import garch_prices, search_here

from gantune.files import csv_text, read_csv
from gantune.search.jobs import Result
from gantune.search.recorder import Recorder
from gantune.search.views import trial_rows


def test_the_rows_written_as_trials_end_are_those_of_the_final_table(tmp_path):
    config = {"models": {"bilstm": {"window": 5}}, "search": {"trials": 2, "epochs": 1}}
    folder = search_here(garch_prices(['=A,"x"']), tmp_path / "run", final_stage=False, **config)
    columns = folder.read_info()["trial_metrics"], folder.read_info()["trial_settings"]
    recorder, first = Recorder(folder, *columns, lambda record: None), folder.journal.of_kind("trial")[0]
    recorder.start_trials_table()
    about = {key: first[key] for key in ("kind", "asset", "model", "seed", "settings")}
    recorder.store(about | {"trial": 2}, Result().fail("-1 is wrong,\non two lines"))

    (tmp_path / "final.csv").write_text(csv_text(trial_rows(folder.journal.of_kind("trial"), *columns)))
    pd.testing.assert_frame_equal(read_csv(folder.path / "trials.csv"), read_csv(tmp_path / "final.csv"))
    assert "\n\"'=A," in (folder.path / "trials.csv").read_text()
