"""The commands that go with a guided remedy, in the words of the user's own system."""

import getpass
import shlex
from contextlib import suppress

from ..core.facts.hardware import Gpus, System
from ..core.knowledge import table
from ..core.snapshot import Snapshot


def commands_for(remedy: str, snapshot: Snapshot) -> list[str]:
    """They are shown, never run."""
    if remedy == "join-render-group":
        return _join_groups(snapshot)
    system, parts = snapshot.get(System), table("remedies")[remedy].get("packages", ())
    families = table("packages.toml")
    family = (
        next((families[each] for each in system.distribution_ids if each in families), None)
        if system
        else None
    )
    if not family or not parts:
        return []
    return [" ".join([family["command"], *dict.fromkeys(family[part] for part in parts)])]


def resumes_after(remedy: str) -> str | None:
    return table("remedies").get(remedy, {}).get("resumes_after")


def _join_groups(snapshot: Snapshot) -> list[str]:
    import grp

    gpus = snapshot.get(Gpus)
    nodes = [card.render_node for card in gpus.intel if card.render_node] if gpus else []
    groups: list[str] = []
    # Nobody should join root's group, and a group with no name is given to a container by its number.
    for node in nodes:
        with suppress(KeyError):
            groups += [grp.getgrgid(node.group_id).gr_name] if node.group_id else []
    names = ",".join(dict.fromkeys(groups)) or "render"
    return [shlex.join(["sudo", "usermod", "--append", "--groups", names, getpass.getuser()])]
