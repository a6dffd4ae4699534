import re
from pkgutil import resolve_name

import pytest
import typer
from manual import PAGES, ROOT, SHELLS, code_blocks, commands_in, tokens
from pydantic import BaseModel

from gantune.cli import app
from gantune.models.registry import find_model
from gantune.search.config import Config
from gantune.search.config_file import parse_yaml, read_config
from gantune.search.resolution import resolve
from gantune.search.space import default_settings

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)

# Rows of limits.md, with the constants or config fields that set them.
LIMITS = {
    "Rows for training": "data.splits:FEWEST_TRAINING_ROWS",
    "Rows for validation": "data.splits:FEWEST_SCORED_ROWS",
    "A file or folder": "data.reading.formats:MOST_BYTES",
    "A workbook": "data.reading.formats:MOST_WORKBOOK_BYTES",
    "A table": "data.reading.cells:MOST_CELLS",
    "Title rows": "data.reading.layout:MOST_TITLE_ROWS",
    "A config file": "search.config_file:LARGEST_CONFIG_BYTES",
    "`search.trials`": "search.config:SearchSettings.trials",
    "`search.epochs`": "search.config:SearchSettings.epochs",
    "`final.seeds`": "search.config:FinalSettings.seeds",
    "Trials in a run": "search.experiment:MOST_TRIALS",
    "Points in a grid": "search.space:LARGEST_GRID",
    "Steps in a path": "search.scenarios:MOST_STEPS",
    "Simulated rows in a file": "search.scenarios:MOST_ROWS",
    "Simulated rows in a DataFrame": "search.scenarios:MOST_ROWS_IN_MEMORY",
    "Dates that jointly": "search.scenarios:FEWEST_COMMON_DATES",
    "Rows to forecast from": "search.trained:FEWEST_ROWS_TO_CONTINUE",
    "Returns for `evaluate`": "evaluation.evaluate:FEWEST_RETURNS",
    "Assets in pretraining, or that lend settings": "search.experiment:MOST_DONORS",
    "Default inputs": "search.experiment:MOST_DEFAULT_INPUTS",
    "Training windows": "models.forecasting.encoding:MOST_WINDOWS",
    "Windows for `svr`": "models.forecasting.level_baselines:MOST_SVR_ROWS",
    "Past errors": "models.lstm:MOST_ERRORS_KEPT",
    "Assets in `report.html`": "evaluation.report.views:MOST_ASSETS_IN_ONE_FILE",
    "Tries of a job": "search.schedule:MOST_ATTEMPTS",
    "Jobs on one GPU": "cluster.capacity:MOST_TRIALS_PER_GPU",
    "Waiting for a worker": "search.tune_runner:MOST_MINUTES_WITHOUT_A_WORKER",
}


def documented(page, heading):
    """Each key in the first column of a section's table, with the default beside it."""
    section = (ROOT / "docs" / page).read_text(encoding="utf-8").split(f"## {heading}")[1].split("\n## ")[0]
    rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("| `")]
    return {key: default.strip() for keys, default in rows for key in re.findall("`(.+?)`", keys)}


def schema_defaults(schema=Config, prefix=""):
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from schema_defaults(field.annotation, f"{name}.")
        else:
            yield prefix + (field.alias or name), field.get_default(call_default_factory=True)


def test_the_config_reference_has_every_key_with_its_default():
    table, defaults = documented("config.md", "Keys"), dict(schema_defaults())
    assert table.keys() == defaults.keys()
    for key, default in defaults.items():
        if default not in (None, [], {}) and key != "name":
            assert table[key] == f"`{default}`".lower()


@pytest.mark.parametrize("name", ["garch-fingan", "fingan-bilstm", "bilstm"])
def test_the_models_page_has_every_setting_with_its_default(name):
    table = documented("models.md", f"`{name}`")
    if name == "fingan-bilstm":
        table |= documented("models.md", "`bilstm`")
    defaults = default_settings(find_model("returns", name))
    assert table == {
        key: f"`{value:g}`" if isinstance(value, float) else f"`{value}`".lower() for key, value in defaults.items()
    }


def bound(name):
    home, _, last = f"gantune.{name}".rpartition(".")
    if ":" not in home:
        return resolve_name(f"gantune.{name}")
    return next(rule.le for rule in resolve_name(home).model_fields[last].metadata if hasattr(rule, "le"))


def test_the_limits_page_has_the_codes_numbers():
    text, units = (ROOT / "docs/limits.md").read_text(encoding="utf-8"), {"MB": 1e6, "million": 1e6, "billion": 1e9}
    stated = {}
    for what in LIMITS:
        number, unit = re.search(rf"^\| {re.escape(what)}[^|]*\|\D*([\d,]*\d) ?(\w*)", text, re.MULTILINE).groups()
        stated[what] = int(number.replace(",", "")) * units.get(unit, 1)
    assert stated == {what: bound(name) for what, name in LIMITS.items()}


@each_page
def test_config_examples_are_valid(page):
    for language, code in code_blocks(page):
        if language == "yaml":
            # A fragment that names a WGAN belongs to the other tasks.
            rest = {"data": {"source": "ecb"}, "task": "levels" if "wgan" in code else "returns"}
            resolve(read_config(rest | parse_yaml(code, page.name)).config)


@each_page
def test_the_commands_options_rules_and_scripts_that_a_page_names_exist(page):
    """This includes those in running text, and those that `test_manual.py` cannot run."""
    lines = [token.content for token in tokens(page) if token.type == "code_inline"]
    lines += [line for language, code in code_blocks(page) if language in SHELLS for line in commands_in(code)]
    commands, makefile = typer.main.get_command(app).commands, (ROOT / "Makefile").read_text()
    for line in (line.split(" #")[0] for line in lines):
        if call := re.search(r"(?:^|-m )gantune ([a-z]+)(.*)", line):
            known = {option for parameter in commands[call[1]].params for option in parameter.opts}
            assert set(re.findall(r"--[a-z][\w-]*", call[2])) <= known | {"--help"}, line
        if rule := re.match(r"make ([a-z-]+)", line):
            assert f"\n{rule[1]}:" in makefile, line
        for script in re.findall(
            r"\b(?:benchmarks|cluster|evaluation|examples|search|tests)/[\w/]+\.(?:py|yaml)", line
        ):
            assert (ROOT / script).exists(), line


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    titles = [found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}


@each_page
def test_links_lead_to_files_and_headings(page):
    broken = []
    for token in tokens(page):
        link = token.attrs.get("href") or token.attrs.get("src") or ""
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if "://" not in link and not (target.exists() and (not anchor or anchor in anchors(target))):
            broken.append(link)
    assert broken == []


def test_the_readme_links_to_every_page():
    links = {token.attrs.get("href") for token in tokens(ROOT / "README.md")}
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in links] == []
