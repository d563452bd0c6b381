"""An alias may give a share of its requests to a canary"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "canaries",
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("alias", sa.Text(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("share", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(
            ["model", "alias"],
            ["aliases.model", "aliases.alias"],
            name=op.f("fk_canaries_model_alias"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["model", "version"],
            ["versions.model", "versions.version"],
            name=op.f("fk_canaries_model_version"),
        ),
        sa.PrimaryKeyConstraint("model", "alias", name=op.f("pk_canaries")),
    )
