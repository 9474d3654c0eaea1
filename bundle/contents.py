"""The files of a bundle. All are made from one redacted snapshot, so none can hold what that does not."""

import json
from collections.abc import Collection, Iterable, Iterator

import msgspec
from msgspec.structs import replace

from .. import __version__
from ..core.errors import UserError
from ..core.facts.cache import Cache
from ..core.facts.export import Export, Recognised, Traces
from ..core.findings import Finding, Report, Unchecked
from ..core.knowledge import table
from ..core.snapshot import Snapshot, reading_of
from ..core.text import printable
from ..rules.engine import diagnose
from .archive import SNAPSHOT
from .identity import Identity
from .markdown import markdown_report
from .page import html_report
from .projects import Project, project_for
from .redaction import Redactor
from .reproducer import reproducer
from .stored import MOST_CACHE_ENTRIES, Refused, encode_snapshot, replay
from .withholding import withhold
from .wording import gaps, trial_log

MARKDOWN = "report.md"
NEVER_COLLECTED = (
    Unchecked(
        "strace and API logs", "They record a program's data. On request: strace -f -o strace.log clinfo"
    ),
    Unchecked("xpu-smi", "It starts the drivers outside a trial. On request: xpu-smi discovery -j"),
)
NO_TRACES = Unchecked(Traces.key, "The drivers' debug output was not asked for: xpu-doctor bundle --traces")


class Contents(msgspec.Struct, frozen=True):
    files: dict[str, str]
    report: Report
    """What whoever opens it will see."""
    project: Project | None

    @property
    def markdown(self) -> str:
        return self.files[MARKDOWN]


def bundle_contents(snapshot: Snapshot, identity: Identity, ticked: Collection[str] = ()) -> Contents:
    """`ticked` names the private fields that the user wants in."""
    report = redacted_report(_without_private_parts(snapshot, ticked), identity)
    script = reproducer(report.snapshot)
    files = {
        MARKDOWN: markdown_report(report, script),
        "report.html": html_report(report),
        SNAPSHOT: encode_snapshot(report.snapshot).decode(),
        "diagnosis.json": _diagnosis(report),
        "trials.log": trial_log(report.snapshot),
        "not-included.txt": "".join(printable(f"{each.probe}: {each.why}\n") for each in gaps(report)),
        **({"reproduce.py": script} if script else {}),
    }
    return Contents(files, report, project_for(report))


def _diagnosis(report: Report) -> str:
    """What this release concluded, for later ones to be tested against."""
    findings = [{"rule": each.rule, "severity": each.severity} for each in report.findings]
    return json.dumps({"verdict": report.verdict, "findings": findings}, indent=1) + "\n"


def _outline(findings: Iterable[Finding]) -> list[tuple[object, ...]]:
    """What a replay must agree on."""
    return [
        (
            each.rule,
            each.severity,
            [(offer.id, offer.proven) for offer in each.remedies],
            _outline(each.explains),
        )
        for each in findings
    ]


def _without_private_parts(whole: Snapshot, ticked: Collection[str]) -> Snapshot:
    snapshot, left_out = withhold(whole, ticked)
    earlier = whole.get(Export) or Export(__version__)
    recognised = _lost(whole, snapshot) if left_out else []
    if (cache := snapshot.get(Cache)) and cache.flawed[MOST_CACHE_ENTRIES:]:
        kinds = {replace(each, stem=""): each for each in cache.flawed}.values()
        kept = tuple(dict.fromkeys((*kinds, *cache.flawed)))[:MOST_CACHE_ENTRIES]
        snapshot = snapshot.with_readings({Cache.key: reading_of(replace(cache, flawed=kept))})
        left_out.append(
            Unchecked(Cache.key, f"{len(kept):,} of its {len(cache.flawed):,} flawed entries are listed.")
        )
    left_out += [*NEVER_COLLECTED, *([] if Traces.key in snapshot.readings else [NO_TRACES])]
    export = Export(
        earlier.written_by,
        tuple(dict.fromkeys((*earlier.left_out, *left_out))),
        (*earlier.recognised, *recognised),
    )
    return snapshot.with_readings({Export.key: reading_of(export)})


def _lost(whole: Snapshot, shortened: Snapshot) -> list[Recognised]:
    """The findings that only the withheld text gives."""
    left = list(_recognised(diagnose(shortened).findings))
    return [
        each
        for each in _recognised(diagnose(whole).findings)
        if each not in left and each.rule in table("issues")
    ]


def _recognised(findings: Iterable[Finding]) -> Iterator[Recognised]:
    for each in findings:
        remedies = tuple(offer.id for offer in each.remedies)
        yield Recognised(
            each.rule, each.severity, each.layer, each.reproduced, remedies, each.trials, each.symptoms
        )
        yield from _recognised(each.explains)


def redacted_report(snapshot: Snapshot, identity: Identity) -> Report:
    """A name may be a word that the rules need. Then it goes only where it stands for a person or machine."""
    expected, data = diagnose(snapshot), msgspec.to_builtins(snapshot)

    def attempt(cautious: bool) -> Report:
        return replay(msgspec.json.encode(Redactor(identity, cautious).data(data)))

    try:
        report = attempt(cautious=False)
        if (report.verdict, _outline(report.findings)) == (expected.verdict, _outline(expected.findings)):
            return report
    except Refused:
        pass
    try:
        return attempt(cautious=True)
    except Refused as why:
        raise UserError(f"No bundle was made, because it could not be opened: it {why}.") from why
