"""Run every check, and keep the worst verdict of each check on each subject."""

import pyarrow as pa

from replay.sql import catalog
from replay.sql.database import Database, literal

# `query` takes nothing but one SELECT. The empty second half supplies the columns that a check may leave out.
_RUN = """
SELECT kernel_id::BIGINT AS kernel_id, verdict::VARCHAR AS verdict, message::VARCHAR AS message,
       cause::VARCHAR AS cause, weight::DOUBLE AS weight
FROM (FROM query({}) UNION ALL BY NAME SELECT NULL AS cause, NULL AS weight WHERE false)
WHERE verdict IS NOT NULL
"""


def add_check_rows(database: Database) -> None:
    """`check_rows`: what the checks returned."""
    results = []
    for check in catalog.checks().values():
        rows = database.arrow(_RUN.format(literal(check.text)), names_in=check.code)
        results.append(rows.append_column("check_id", pa.repeat(check.name, len(rows))))
    database.add_table("check_rows", pa.concat_tables(results))


def add_check_list(database: Database) -> None:
    """`check_list`: the checks, with the fields of their headers."""
    rows = [
        {
            "check_id": check.name,
            "family": check.family,
            "applies": check.listed("applies"),
            "counts": check.counts_as_checked,
        }
        for check in catalog.checks().values()
    ]
    database.add_table("check_list", pa.Table.from_pylist(rows))
