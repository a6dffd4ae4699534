"""The errors that users see as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches

MOST_NAMES_LISTED = 20


class UserError(Exception):
    """A mistake in the user's config, data or command. The message names the cause and the cure."""


class RunIncomplete(Exception):
    """A run stopped early or left an asset without a result. What it had is saved."""


def listing(names: Iterable[object]) -> str:
    """Names for a message, cut short when there are many."""
    names = [str(name) for name in names]
    rest = len(names) - MOST_NAMES_LISTED
    return ", ".join(names[:MOST_NAMES_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def unknown(kind: str, name: object, known: Iterable[str]) -> UserError:
    """The error for a name that is not among `known`, with the nearest right one."""
    known = list(known)
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1)
    hint = f" Did you mean '{by_lower_case[nearest[0]]}'?" if nearest else ""
    return UserError(f"Unknown {kind} '{name}'.{hint} Known: {listing(known) or 'none'}.")
