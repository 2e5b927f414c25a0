"""Reads the YAML files that users write."""

from pathlib import Path
from typing import Any

import yaml

from harnessdoc.errors import HarnessdocError


def read_yaml(path: Path) -> Any:
    """Raises HarnessdocError, with the line of the mistake."""
    try:
        return yaml.load(path.read_bytes(), _StrictLoader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise HarnessdocError(f"{path}{line}: {error.problem}") from None
    except yaml.reader.ReaderError as error:
        raise HarnessdocError(f"{path}: {error.reason} at position {error.position}; save it as UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise HarnessdocError(f"{path}: {error}") from None


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, where PyYAML would let the last one win."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"{key.value} is set twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)
