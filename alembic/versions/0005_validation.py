"""A version says how it was measured and how it decides, and has warnings of its own"""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

_VERSIONS = sa.table(
    "versions", sa.column("id"), sa.column("metrics", sa.JSON), sa.column("validation", sa.JSON)
)


def upgrade() -> None:
    op.add_column("versions", sa.Column("validation", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("versions", sa.Column("warnings", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("versions", sa.Column("decision", sa.JSON(), nullable=True))
    connection = op.get_bind()
    for identity, metrics in connection.execute(sa.select(_VERSIONS.c.id, _VERSIONS.c.metrics)).all():
        reason = "Release 0.1.0 always used random folds."
        validation = {"kind": "random", "column": None, "rows": metrics["rows"], "reason": reason}
        connection.execute(_VERSIONS.update().filter_by(id=identity).values(validation=validation))
