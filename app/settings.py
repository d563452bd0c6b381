"""Settings, each read from the `TWINSERVE_*` variable of its name."""

from typing import Annotated, Literal

from pydantic import ByteSize, Field, PositiveFloat, PositiveInt, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict
from sqlalchemy import make_url
from sqlalchemy.exc import ArgumentError

from app import container


def _at_most(size: int, share: float) -> ByteSize:
    """A default that shrinks to a share of the container's memory.

    One read, one fit and a full cache together leave an eighth for the libraries.
    """
    return Field(default_factory=lambda: ByteSize(min(size, share * container.memory_limit())))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="TWINSERVE_")

    database_url: str = "sqlite:///twinserve.db"
    api_key: SecretStr = SecretStr("")
    max_upload_size: ByteSize = ByteSize(2**30)
    max_predict_size: ByteSize = ByteSize(64 * 2**20)
    max_read_memory: ByteSize = _at_most(8 * 2**30, share=1 / 2)
    max_rows: PositiveInt = 10_000_000
    max_columns: PositiveInt = 5000
    max_classes: PositiveInt = 1000
    memory_budget: ByteSize = _at_most(2 * 2**30, share=1 / 4)
    model_cache_size: ByteSize = _at_most(2**30, share=1 / 8)
    keep_predictions_days: Annotated[float, Field(gt=0, allow_inf_nan=False)] = 90
    max_open_jobs: PositiveInt = 1000
    job_time_limit: PositiveFloat = 6 * 3600
    worker_timeout: Annotated[int, Field(ge=2)] = 10
    stall_timeout: PositiveFloat = 30
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    @field_validator("database_url")
    @classmethod
    def _choose_driver(cls, text: str) -> str:
        remedy = "use sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE"
        try:
            url = make_url(text)
        except ArgumentError:
            raise ValueError(remedy) from None
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg").render_as_string(hide_password=False)
        # Workers are other processes, so they could not share a database held in memory.
        if url.drivername != "sqlite" or url.database in (None, "", ":memory:"):
            raise ValueError(remedy)
        return text
