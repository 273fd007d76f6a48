"""GitHub, GitHub Enterprise and Gitea."""

from autoupdate.forge.address import Address, token_from_environment
from autoupdate.forge.client import Forge, Issue, Pull

__all__ = ["Address", "Forge", "Issue", "Pull", "token_from_environment"]
