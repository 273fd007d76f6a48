"""The settings of the sources that need more than one line."""

from typing import Annotated, Literal, Self

from pydantic import PositiveInt, model_validator

from autoupdate.snapshot.schema import ANY_CASE, Section, Text


class Auth(Section):
    bearer: Text | None = None
    """A token, such as `${TOKEN}`."""
    username: Text | None = None
    """With `password`, for basic authentication."""
    password: str | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.bearer) == bool(self.username):
            raise ValueError("give either `bearer`, or `username` and `password`")
        return self


class Api(Section):
    url: Text
    records: Text | None = None
    paging: Annotated[Literal["page", "offset", "cursor", "next", "link"], ANY_CASE] = "link"
    page_size: PositiveInt = 100
    max_pages: PositiveInt = 500
    max_records: PositiveInt = 100_000
    on_limit: Annotated[Literal["fail", "truncate"], ANY_CASE] = "fail"


class Sql(Section):
    url: Text
    query: Text
    incremental: Text | None = None


class Bucket(Section):
    endpoint: Text | None = None
    region: Text | None = None
    access_key_id: Text | None = None
    secret_access_key: Text | None = None
