"""What a version reports, beside what it then does on fresh rows. Through the API, with no options."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from benchmarks.harness import Row, main
from benchmarks.server import Api
from benchmarks.service import fresh_service
from core.arrays import Ints

_HEADER = ("Training rows", "Validation", "Reported AUC", "Its interval", "Fresh AUC")


def _measured(api: Api, name: str, rows: pd.DataFrame, fresh: pd.DataFrame, target: str) -> Row:
    version = api.train(dataset=api.upload(rows.to_csv(index=False), target=target)["id"], promote=True)
    reply = api.post(
        f"/predict?model={version['model']}&probabilities=true", content=fresh.to_csv(index=False)
    )
    true = roc_auc_score(fresh[target], np.array(reply.raise_for_status().json()["probabilities"])[:, 1])
    metrics, (low, high) = version["metrics"], version["metrics"]["intervals"]["roc_auc"]
    return (
        name,
        version["validation"]["kind"],
        f"{metrics['roc_auc']:.3f}",
        f"{low:.3f} to {high:.3f}",
        f"{true:.3f}",
    )


def groups(data: Path) -> Iterator[Row]:
    """500 customers of `Telco-Customer-Churn`, tested on 3,000 others."""
    everyone = pd.read_csv(data / "as-published" / "Telco-Customer-Churn.csv", na_values=[" "]).sample(
        frac=1, random_state=0
    )
    known, fresh = everyone[:500], everyone[-3000:]
    snapshots = pd.concat(
        known.assign(
            tenure=known["tenure"] + month,
            TotalCharges=known["TotalCharges"] + month * known["MonthlyCharges"],
        )
        for month in range(6)
    )
    cases = {
        "A row each": known,
        "Six monthly snapshots each": snapshots,
        "The same, with no `customerID`": snapshots.drop(columns="customerID"),
        "Every row twice, with no `customerID`": pd.concat([known, known]).drop(columns="customerID"),
    }
    yield _HEADER
    with fresh_service() as service:
        api = service.serve()
        yield from (_measured(api, name, rows, fresh, "Churn") for name, rows in cases.items())


def time(_: Path) -> Iterator[Row]:
    """3,200 rows over two years, whose boundary turns by 2.5 radians, tested on the next quarter."""
    rng = np.random.default_rng(0)

    def rows_of(days: Ints) -> pd.DataFrame:
        numbers, angles = rng.normal(size=(len(days), 4)), 2.5 * days / 730
        logits = 3 * (np.cos(angles) * numbers[:, 0] + np.sin(angles) * numbers[:, 1])
        dates = pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")
        return (
            pd.DataFrame(numbers)
            .add_prefix("x")
            .assign(day=dates, y=logits + rng.logistic(size=len(days)) > 0)
        )

    past, fresh = rows_of(rng.integers(0, 730, 3200)), rows_of(rng.integers(730, 821, 4000))
    yield _HEADER
    with fresh_service() as service:
        api = service.serve()
        yield _measured(api, "Sorted by date", past.sort_values("day"), fresh, "y")
        yield _measured(api, "Shuffled", past, fresh, "y")


if __name__ == "__main__":
    main(groups, time)
