"""A dataset may be a revision of another"""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("datasets", sa.Column("parent", sa.Text(), nullable=True))
    op.add_column("datasets", sa.Column("lineage", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("datasets", sa.Column("relabelled", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("datasets", sa.Column("dropped", sa.Integer(), nullable=False, server_default="0"))
