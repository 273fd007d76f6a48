"""GitHub, GitHub Enterprise and Gitea."""

from autoupdate.forge.address import Address, token_from_environment
from autoupdate.forge.client import Forge, Pull

__all__ = ["Address", "Forge", "Pull", "token_from_environment"]
