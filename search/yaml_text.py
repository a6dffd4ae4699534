"""Reading the YAML that users write."""

import re
from typing import Any, ClassVar

import yaml

from ..errors import UserError


class TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to convert, so that 1e-4, NO and the ticker 0700 keep their meaning."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"`{key.value}` is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        super().flatten_mapping(node)
        # Merges of merges would otherwise grow exponentially.
        node.value = list({str(key.value): (key, value) for key, value in node.value}.values())


TextLoader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile(r"^(?:~|null|)$"), ["~", "n", ""])
TextLoader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile(r"^<<$"), ["<"])


def parse_yaml(text: str | bytes, where: object) -> Any:
    try:
        return yaml.load(text, TextLoader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        cure = " Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else ""
        raise UserError(f"{where}{line} is not valid YAML: {error.problem}.{cure}") from None
    except (yaml.YAMLError, RecursionError):
        raise UserError(f"{where} is not YAML text. Save it as UTF-8.") from None
