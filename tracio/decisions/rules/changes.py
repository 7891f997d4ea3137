"""What the audit log keeps of a change to a site's rules: each difference in words, and the text that was replaced."""

from collections.abc import Iterator
from typing import Any

from tracio.base.user_files import read_toml

EARLIER_RULES = "earlier rules"  # the kind of subject that holds the text


def subjects_of_change(earlier: str, later: str) -> list[tuple[str, str]]:
    """Both texts have been accepted."""
    before, after = _tables(earlier), _tables(later)
    changes = [text for name in before | after for text in _differences(name, before.get(name), after.get(name))]
    return [*(("change", text) for text in changes or ["no rule changed"]), (EARLIER_RULES, earlier)]


def _tables(text: str) -> dict[str, dict[str, Any]]:
    document = read_toml("the rules", text)
    return {f"{kind} {table['id']}": table for kind in ("rule", "counter") for table in document.get(kind, [])}


def _differences(name: str, before: dict[str, Any] | None, after: dict[str, Any] | None) -> Iterator[str]:
    if after is None:
        yield f"removed {name}"
    elif before is None:
        yield f"added {name}" + (
            " in shadow" if after.get("shadow") else f" to {after['then']}" if "then" in after else ""
        )
    else:
        for key in before | after:
            if (old := before.get(key) or None) == (new := after.get(key) or None):
                continue
            if key == "shadow":
                yield f"{name}: put in shadow" if new else f"{name}: turned on, from shadow"
            else:
                yield f"{name}: {key} from {_shown(old)} to {_shown(new)}"


def _shown(value: Any) -> str:
    return "none" if value is None else "true" if value is True else f"“{' '.join(str(value).split())}”"
