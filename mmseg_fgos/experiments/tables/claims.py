"""The paper's ablation claims against the differences measured here."""

from collections.abc import Sequence

import numpy as np
from scipy import stats

from ..records import is_outside
from .comparison import Comparison, Row, best_on_validation
from .formats import Table
from .published import CLAIMS, FULL_MODEL, Claim

_CONFIGS = {name for claim in CLAIMS for name in (claim.better, claim.worse)}
RULE = (
    "Gains are in points of mIoU; reported gains are the paper's, on DeepCrack. Verdicts hold at "
    "this model size and schedule only. The margin is the root sum of squares of two 95% margins: "
    "the paired bootstrap's over source photographs, and Student's over seeds, with the spread "
    "pooled over the ablation rows. Reproduced: the whole interval is above zero (smaller, if it "
    "is also below the reported gain). Not reproduced: it is not above zero, and is wholly below "
    "the reported gain, or below zero where none is given. Within noise: neither. Untested: a row "
    "is missing or has one seed. The intervals are not corrected for the number of claims."
)


def verdict(gain: float, margin: float, reported: float | None) -> str:
    below_reported = gain + margin < (reported or 0)
    if gain - margin > 0:
        return "reproduced, smaller" if below_reported else "reproduced"
    return "not reproduced" if below_reported else "within noise"


def claims_table(comparison: Comparison) -> Table | None:
    """None unless the comparison holds an ablation."""
    rows = [row for row in comparison.rows if row.first["name"] in _CONFIGS]
    rows = [row for row in rows if not is_outside(row.first)]
    if all(row.first["name"] == FULL_MODEL for row in rows):
        return None
    title = f"The paper's claims: {comparison.title}"
    return Table(title, RULE, [_claim_row(claim, rows) for claim in CLAIMS])


def _claim_row(claim: Claim, rows: Sequence[Row]) -> dict[str, str]:
    cells = {
        "Claim": claim.text,
        "Rows": f"{claim.better} over {claim.worse}",
        "Reported gain": "" if claim.gain is None else f"{claim.gain:+.2f}",
        "Measured gain": "",
        "Verdict": "untested",
    }
    if not (pair := _pair(claim, rows)):
        return cells
    gain, draws = pair[0].difference(pair[1], "mIoU")
    if draws is None or min(len(row.runs) for row in pair) < 2:
        return cells | {"Measured gain": f"{gain:+.2f}"}
    margin = float(np.hypot(stats.norm.ppf(0.975) * draws.std(), _seed_margin(pair, rows)))
    return cells | {
        "Measured gain": f"{gain:+.2f} ± {margin:.2f}",
        "Verdict": verdict(gain, margin, claim.gain),
    }


def _settings(row: Row) -> list:
    run = row.first
    return [run.get("search") or run["lr"], run["options"], run["amp"]]


def _pair(claim: Claim, rows: Sequence[Row]) -> tuple[Row, Row] | None:
    """The claim's two rows, trained alike. Of several such pairs, the best on validation."""
    worse = [row for row in rows if row.first["name"] == claim.worse]
    matched = [_settings(row) for row in worse]
    better = [
        row for row in rows if row.first["name"] == claim.better and _settings(row) in matched
    ]
    if not better:
        return None
    best = best_on_validation(better)
    return best, best_on_validation([row for row in worse if _settings(row) == _settings(best)])


def _seed_margin(pair: tuple[Row, Row], rows: Sequence[Row]) -> float:
    """Two seeds say little about a row's own spread, so pool it over the rows trained alike."""
    scores = [row.metrics["mIoU"] for row in rows if _settings(row) == _settings(pair[0])]
    freedom = sum(len(each) - 1 for each in scores)
    variance = sum(each.var() * len(each) for each in scores) / freedom
    return stats.t.ppf(0.975, freedom) * (variance * sum(1 / len(row.runs) for row in pair)) ** 0.5
