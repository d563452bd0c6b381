"""What endpoints receive from the running application."""

from typing import Annotated, Any

from fastapi import Depends, Request

from app.runtime.offload import Readers
from app.runtime.transactions import Transactions
from app.settings import Settings


def from_state(name: str) -> Any:
    """A dependency on something that the process holds while it serves. `app.main` lists them."""

    async def get(request: Request) -> Any:
        return getattr(request.state, name)

    return Depends(get)


Configuration = Annotated[Settings, from_state("settings")]
Database = Annotated[Transactions, from_state("database")]
Lookups = Annotated[Transactions, from_state("lookups")]
"""For small reads that must not wait behind other requests' transactions."""
UploadReaders = Annotated[Readers, from_state("upload_readers")]
StoreReaders = Annotated[Readers, from_state("store_readers")]
"""For work on stored datasets, models and outputs, which a long upload must not hold up."""
