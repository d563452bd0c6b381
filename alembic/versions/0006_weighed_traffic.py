"""Traffic is counted in real rows, beside what its sample is worth"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("traffic", sa.Column("squared_weights", sa.Double(), nullable=False, server_default="0"))
