"""Reads and changes a JSON value by JSON pointer, as the paths of repairs are written."""

from typing import Any


def pointer(path: str, key: object) -> str:
    return f"{path}/{str(key).replace('~', '~0').replace('/', '~1')}"


def steps(path: str) -> list[str]:
    return [step.replace("~1", "/").replace("~0", "~") for step in path.split("/")[1:]]


def value_at(root: Any, path: str) -> Any:
    """Return None if the path leads nowhere."""
    try:
        for step in steps(path):
            root = root[int(step) if isinstance(root, list) else step]
    except (LookupError, TypeError, ValueError):
        return None
    return root


def put(root: Any, path: str, value: Any) -> None:
    """Set a member or an item in place."""
    holder, key = value_at(root, path.rpartition("/")[0]), steps(path)[-1]
    holder[int(key) if isinstance(holder, list) else key] = value
