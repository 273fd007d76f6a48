"""Where the data is kept, in DVC's layout. Objects are added and never changed."""

from autoupdate.store.stores import Stores

__all__ = ["Stores"]
