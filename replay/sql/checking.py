"""Run every check."""

import pyarrow as pa

from replay.sql import catalog
from replay.sql.database import Database, literal

_OUTPUT = pa.schema(
    {
        "check_id": pa.string(),
        "kernel_id": pa.int64(),
        "verdict": pa.string(),
        "deviation": pa.float64(),
        "tolerance": pa.float64(),
        "message": pa.string(),
        "cause": pa.string(),
        "weight": pa.float64(),
    }
)


def add_check_output(database: Database) -> None:
    """`check_output`: the rows that the checks returned. `query` takes nothing but one SELECT."""
    checks = catalog.checks().values()
    for check in checks:
        database.make_named(check.code)
    database.add_table("check_output", _OUTPUT.empty_table())
    database.run_together(
        f"INSERT INTO check_output BY NAME SELECT {literal(check.name)} AS check_id, * "
        f"FROM query({literal(check.text)})"
        for check in checks
    )


def add_check_list(database: Database) -> None:
    """`check_list`: the checks, with the fields of their headers."""
    rows = [
        {
            "check_id": check.name,
            "family": check.family,
            "applies": check.listed("applies"),
            "counts": check.counts_as_checked,
            "grade": check.fields.get("grade", "passes"),
            "tolerance": check.tolerance,
            "is_noisy": check.is_noisy,
        }
        for check in catalog.checks().values()
    ]
    database.add_table("check_list", pa.Table.from_pylist(rows))
