"""Gather the checks' verdicts into findings: one for each cause."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from replay.findings import Finding, Verdict
from replay.sql import catalog
from replay.sql.database import Database

_ALARMS = (Verdict.ERROR, Verdict.WARNING)


@dataclass
class _Cause:
    lead: dict[str, Any]
    verdict: Verdict
    kernel_ids: set[int] = field(default_factory=set)
    also_breaks: set[str] = field(default_factory=set)


def gather_findings(database: Database) -> tuple[Finding, ...]:
    rows = database.rows(
        """
        SELECT * FROM check_rows WHERE kernel_id >= 0 AND verdict <> 'passed'
        ORDER BY verdict_rank(verdict), weight DESC NULLS LAST, kernel_id, message
        """
    )
    alarms: dict[int, dict[str, dict[str, Any]]] = defaultdict(dict)
    for row in rows:
        if row["verdict"] in _ALARMS:
            alarms[row["kernel_id"]].setdefault(row["check_id"], row)

    causes: dict[tuple[str, str | None, bool], _Cause] = {}
    leads = [_root_cause(row, alarms[row["kernel_id"]]) for row in rows]
    for row, lead in sorted(zip(rows, leads, strict=True), key=lambda pair: pair[0] is not pair[1]):
        verdict = Verdict(row["verdict"])
        key = (lead["check_id"], lead["cause"], lead["verdict"] in _ALARMS)
        cause = causes.setdefault(key, _Cause(lead, Verdict(lead["verdict"])))
        cause.kernel_ids.add(row["kernel_id"])
        if row is not lead and verdict in _ALARMS:
            cause.also_breaks.add(row["check_id"])
            cause.verdict = min(cause.verdict, verdict, key=lambda item: item.rank)
    order = list(catalog.checks())
    findings = (_finding(cause) for cause in causes.values())
    return tuple(sorted(findings, key=lambda finding: (finding.verdict.rank, order.index(finding.check))))


def _root_cause(row: dict[str, Any], alarms: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """A check's `follows` field names the checks whose alarm on the same kernel accounts for its own verdict."""
    followed = (alarms[name] for name in catalog.checks()[row["check_id"]].listed("follows") if name in alarms)
    parent = next(followed, None)
    return _root_cause(parent, alarms) if parent else row


def _finding(cause: _Cause) -> Finding:
    check = catalog.checks()[cause.lead["check_id"]]
    message = cause.lead["message"] or check.summary
    if len(cause.kernel_ids) > 1:
        message += f" (Figures of kernel {cause.lead['kernel_id']}, one of {len(cause.kernel_ids):,} such launches.)"
    if cause.also_breaks:
        message += f" The same fault also breaks: {', '.join(sorted(cause.also_breaks))}."
    return Finding(check.name, check.family, cause.verdict, tuple(sorted(cause.kernel_ids)), message, check.summary)
