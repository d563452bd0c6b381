"""The steps are the queue, in place of DBOS's tables, and ended jobs are counted for good"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

_BOUNDS = (0.5, 2, 10, 60, 300, 1800, 7200)
_DBOS_TABLES = (
    "operation_outputs",
    "notifications",
    "streams",
    "workflow_events",
    "workflow_events_history",
    "workflow_input",
    "workflow_output",
    "workflow_schedules",
    "external_objects",
    "durable_object_state",
    "application_versions",
    "queues",
    "workflow_status",
    "dbos_migrations",
)


def upgrade() -> None:
    _queue_the_steps()
    _count_ended_jobs()
    _remove_dbos()


def _queue_the_steps() -> None:
    with op.batch_alter_table("steps") as steps:
        steps.add_column(sa.Column("priority", sa.Integer(), nullable=True))
        steps.add_column(sa.Column("turn", sa.Integer(), nullable=False, server_default="0"))
        steps.add_column(sa.Column("slot_id", sa.Text(), nullable=True))
        steps.add_column(sa.Column("setbacks", sa.Integer(), nullable=False, server_default="0"))
        steps.create_index("ix_steps_priority_turn", ["priority", "turn"])
        steps.create_index("ix_steps_slot_id", ["slot_id"])
        steps.create_foreign_key(
            "fk_steps_slot_id", "heartbeats", ["slot_id"], ["slot_id"], ondelete="SET NULL"
        )
    op.execute("UPDATE steps SET turn = place + (SELECT sequence FROM jobs WHERE id = steps.job_id)")
    op.execute(
        "UPDATE steps SET priority = "
        "(SELECT CASE kind WHEN 'study' THEN 1 ELSE 0 END FROM jobs WHERE id = steps.job_id) "
        "WHERE place > 0 AND NOT is_done"
    )
    op.execute(
        "UPDATE steps SET priority = 0 "
        "WHERE place = 0 AND job_id NOT IN (SELECT job_id FROM steps WHERE place > 0 AND NOT is_done)"
    )


def _count_ended_jobs() -> None:
    op.create_table(
        "job_totals",
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("bucket", sa.Integer(), nullable=False),
        sa.Column("jobs", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "state", "bucket", name=op.f("pk_job_totals")),
    )
    bucket = " + ".join(f"CAST(run_seconds > {bound} AS INTEGER)" for bound in _BOUNDS)
    op.execute(
        f"INSERT INTO job_totals SELECT kind, state, {bucket}, count(*), sum(run_seconds) FROM jobs "
        "WHERE finished_at IS NOT NULL GROUP BY 1, 2, 3"
    )
    op.drop_column("jobs", "run_seconds")


def _remove_dbos() -> None:
    """Where another application keeps its workflows in the same tables, only ours are removed."""
    connection = op.get_bind()
    schema = None if connection.dialect.name == "sqlite" else "dbos"
    if not sa.inspect(connection).has_table("workflow_status", schema):
        return
    workflows = sa.table("workflow_status", sa.column("name"), schema=schema)
    op.execute(workflows.delete().where(workflows.c.name == "run_step"))
    if connection.scalar(sa.select(sa.func.count()).select_from(workflows)):
        return
    if schema:
        op.execute("DROP SCHEMA dbos CASCADE")
    else:
        for table in _DBOS_TABLES:
            op.drop_table(table, if_exists=True)
