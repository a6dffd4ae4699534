"""How the run was made, and how its verdicts were reached."""

import yaml

from .blocks import (
    Note,
    Section,
    Table,
    duration,
    text_column,
)
from .views import RunView


def method(run: RunView) -> Section:
    tables, info = run.tables, run.tables.info
    versions = ", ".join(f"{package} {version}" for package, version in (info.get("versions") or {}).items())
    facts = {
        "id": info.get("id"),
        "state": info.get("state"),
        "time": duration(info["seconds"]) if info.get("seconds") else None,
        "git commit": info.get("git_commit"),
        "versions": versions,
    }
    settings = [
        [
            key,
            yaml.safe_dump(value, default_flow_style=True, allow_unicode=True, sort_keys=False).removesuffix("...\n"),
        ]
        for key, value in tables.config.items()
    ]
    tails = " and is no worse in the tails" if tables.task == "returns" else ""
    meanings = [[model, meaning] for model in run.models if (meaning := run.meaning(model))]
    pair = [text_column("name"), text_column("value")]
    return Section(
        "Method",
        "The search never sees the test period. Each winner is retrained on the training and validation "
        "rows, with several seeds, and scored once on the test days, beside the baselines.",
        [
            Note(
                f"A verdict compares a model's daily test {run.loss_name}, averaged over seeds, with that of "
                "the baseline that was best on validation. The test is Diebold and Mariano's, two-sided, and "
                "Holm's correction keeps the chance of any false verdict on an asset to 5% over the whole "
                "run. Inconclusive means that the test days cannot tell the two apart, not that they tie."
            ),
            Note(
                f"The recommended model is {tables.incumbent}, unless another beats it on validation by more "
                f"than two paired standard errors{tails}. Test scores play no part in that choice."
            ),
            Table("The models", [text_column("model"), text_column("what it is")], meanings),
            Table("This run", pair, [item for item in facts.items() if item[1]], folded=True),
            Table("Its config", pair, settings, folded=True),
        ],
    )
