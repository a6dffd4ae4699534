import re
from pathlib import Path

import pytest
from pydantic import BaseModel

from gantune.models.registry import find_model
from gantune.search.config import Config
from gantune.search.config_file import parse_yaml, read_config
from gantune.search.experiment import resolve
from gantune.search.space import default_settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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


def test_the_config_example_is_valid():
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/config.md").read_text(encoding="utf-8"), re.DOTALL)[1]
    assert len(resolve(read_config(parse_yaml(example, "example")).config)[1]) == 3


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
