"""What gantune installs, found from the packages' own metadata."""

import re
import tomllib
from importlib.metadata import distribution

from manual import ROOT
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
PERMISSIVE = r"\bMIT\b|BSD|Apache|\bPSF|Python Software|\bISC\b|NCSA|\bMPL\b|Permission is hereby granted, free of"
STRONG_COPYLEFT = r"\bA?GPL|GNU (Affero )?General Public|SSPL|EUPL|\bOSL\b"
# A build of torch for GPUs brings these. constraints.txt is from a machine with none, and docs/licences.md names them.
GPU_PACKAGES = ("cuda-", "nvidia-", "triton")


def installed_by(requirements):
    seen, waiting = set(), [Requirement(text) for text in requirements]
    while waiting:
        wanted = waiting.pop()
        name = canonicalize_name(wanted.name)
        for extra in {"", *wanted.extras}:
            if (name, extra) not in seen and not name.startswith(GPU_PACKAGES):
                seen.add((name, extra))
                needs = map(Requirement, distribution(name).requires or ())
                waiting += [need for need in needs if not need.marker or need.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def licence_of(name):
    """What the package declares, or else the start of its licence file. Full texts also quote other licences."""
    package = distribution(name)
    fields = [package.metadata.get(field) or "" for field in ("License-Expression", "License")]
    classifiers = [line for line in package.metadata.get_all("Classifier", ()) if line.startswith("License")]
    declared = " ".join([fields[0], fields[1].partition("\n")[0], *classifiers])
    if re.search(f"{PERMISSIVE}|{STRONG_COPYLEFT}", declared):
        return declared
    files = (file for file in package.files if re.match("LICEN[CS]E|COPYING", file.name))
    return " ".join(file.read_text(encoding="utf-8")[:300] for file in files)


def test_every_runtime_dependency_has_a_known_licence_and_none_is_strong_copyleft():
    licences = {name: licence_of(name) for name in installed_by(PROJECT["dependencies"])}
    assert {name: text for name, text in licences.items() if re.search(STRONG_COPYLEFT, text, re.IGNORECASE)} == {}
    assert {name: text for name, text in licences.items() if not re.search(PERMISSIVE, text)} == {}


def test_the_constraints_pin_every_package():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pinned = {canonicalize_name(Requirement(line).name) for line in lines if line and not line.startswith("#")}
    assert installed_by(PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]) - pinned == set()
