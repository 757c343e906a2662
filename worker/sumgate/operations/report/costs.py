"""The reasons, ranked by what they cost."""

from sumgate.judging.advice import LOOK_AT
from sumgate.models.verdict import Reason
from sumgate.operations.report.figures import ReasonCost, Spend
from sumgate.operations.report.ledger import Ledger

_RULES_NAMED = 3


def spend(ledger: Ledger, where: str, *values: object) -> Spend:
    query = f"SELECT total(tokens), total(money) FROM attempts WHERE {where}"
    tokens, money = ledger.database.execute(query, values).fetchone()
    return Spend(tokens=round(tokens), money=round(money, 9) if ledger.prices.by_model else None)


def rank_reasons(ledger: Ledger) -> tuple[str, list[ReasonCost]]:
    """By money if any is known, else by tokens, else by count."""
    ask = ledger.database.execute
    counts = dict(ask("SELECT reason, count(*) FROM attempts WHERE reason NOT NULL GROUP BY 1"))
    unit, weights = "count", {reason: (count, 0.0) for reason, count in counts.items()}
    for column in ("money", "tokens"):
        found = _weights(ledger, column)
        if any(known + estimated for known, estimated in found.values()):
            unit, weights = column, found
            break
    whole = sum(map(sum, weights.values()))
    costs = []
    for reason in counts.keys() | weights.keys():
        known, estimated = weights.get(reason, (0, 0))
        rules = ask(
            "SELECT rule, count(*) FROM attempts WHERE reason = ? AND rule NOT NULL"
            " GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT ?",
            (reason, _RULES_NAMED),
        )
        costs.append(
            ReasonCost(
                reason=reason,
                count=counts.get(reason, 0),
                spend=spend(ledger, "charged_to = ?", reason),
                share=round((known + estimated) / whole, 6),
                estimated_share=round(estimated / whole, 6),
                look_at=LOOK_AT[Reason(reason)],
                rules=dict(rules),
            )
        )
    return unit, sorted(costs, key=lambda cost: (-cost.share, -cost.count, cost.reason))


def _weights(ledger: Ledger, column: str) -> dict[str, tuple[float, float]]:
    """Each reason's known cost, and an estimate for its attempts whose cost is not known.

    Many producers send no usage. Without the estimate their rejections would look free.
    """
    rows = ledger.database.execute(
        f"""
        SELECT charged_to, total({column}), total(CASE WHEN {column} IS NULL THEN mean END)
        FROM attempts LEFT JOIN (
            SELECT translated, avg({column}) AS mean FROM attempts WHERE tokens > 0 GROUP BY 1
        ) USING (translated)
        WHERE charged_to NOT NULL GROUP BY 1
        """
    )
    return {reason: (known, estimated) for reason, known, estimated in rows}
