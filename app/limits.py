"""Refusals for input past a limit. Each names the limit and its setting."""

from typing import Literal

from pydantic import ByteSize

from app.errors import OverLimitError
from app.settings import Settings


def too_large(what: str, limit: ByteSize, setting: str | None) -> OverLimitError:
    remedy = f" Send less, or raise TWINSERVE_{setting.upper()}." if setting else ""
    return OverLimitError(
        f"{what} is larger than the limit of {limit.human_readable(separator=' ')}.{remedy}"
    )


def check_unpacked(size: int, settings: Settings) -> None:
    if size > settings.max_upload_size:
        raise too_large("Unpacked, the file", settings.max_upload_size, "max_upload_size")


def check_count(
    what: str, count: int, things: Literal["rows", "columns", "classes"], settings: Settings
) -> None:
    if count > (limit := getattr(settings, f"max_{things}")):
        raise OverLimitError(
            f"{what} has more than the limit of {limit:,} {things}. "
            f"Send fewer, or raise TWINSERVE_MAX_{things.upper()}."
        )
