"""The settings of the sources that need more than one line."""

from typing import Annotated, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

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
    """The first page."""
    records: Text | None = None
    """The dotted path to a page's list of records. By default it is the page itself, or its one list."""
    paging: Annotated[Literal["page", "offset", "cursor", "next", "link", "none"], ANY_CASE] = "link"
    """How to reach the next page. `link` follows the Link header."""
    page_size: PositiveInt = 100
    """How many records to ask for at a time."""
    max_pages: PositiveInt = 500
    """The most pages to take."""
    max_records: PositiveInt = 100_000
    """The most records to take."""
    on_limit: Annotated[Literal["fail", "truncate"], ANY_CASE] = "fail"
    """What happens when a limit is reached with data left."""
    size_param: Text | None = None
    """The query parameter for `page_size`. The default is `limit` for offsets and cursors, else `per_page`."""
    page_param: Text = "page"
    """The query parameter for the page's number."""
    first_page: NonNegativeInt | None = None
    """The first page's number. The default is the one in `url`, else 1."""
    offset_param: Text = "offset"
    """The query parameter for the number of records to skip."""
    cursor_param: Text = "cursor"
    """The query parameter for the cursor."""
    cursor_path: Text | None = None
    """The dotted path to the next page's cursor. By default a usual name, such as `next_cursor`."""
    next_path: Text | None = None
    """The dotted path to the next page's URL. By default a usual name, such as `next`."""
    total_path: Text | None = None
    """The dotted path to the number of records in all. By default a usual name, such as `total`."""
    check_total: bool = True
    """Fail if fewer records arrive than the API says it has."""


class Sql(Section):
    url: Text
    """The database, in SQLAlchemy's form: `postgresql://user:${PASSWORD}@host/name`."""
    query: Text
    """One statement that only reads."""
    incremental: Text | None = None
    """A column that only grows, such as a timestamp. Rows from its largest stored value on are appended."""
    connect_args: dict[str, Annotated[int | bool | str, Field(union_mode="left_to_right")]] = Field(
        default_factory=dict
    )
    """Arguments for the driver that a URL can't carry, such as Snowflake's `private_key_file`."""


class Bucket(Section):
    endpoint: Text | None = None
    """The service's URL, for anything but AWS. For r2:// the default is R2_ENDPOINT."""
    region: Text | None = None
    """The bucket's region."""
    access_key_id: Text | None = None
    """With `secret_access_key`, this source's own key, such as `${SOURCE_KEY}`."""
    secret_access_key: Text | None = None
    """The key's secret, such as `${SOURCE_SECRET}`."""
    session_token: Text | None = None
    """The token of a temporary key."""
    profile: Text | None = None
    """An AWS profile, in place of a key."""
    anonymous: bool = False
    """Send no credentials, for a public bucket."""

    @model_validator(mode="after")
    def _one_identity(self) -> Self:
        if bool(self.access_key_id) != bool(self.secret_access_key):
            raise ValueError("give both `access_key_id` and `secret_access_key`")
        if sum(map(bool, (self.access_key_id, self.profile, self.anonymous))) > 1:
            raise ValueError("give only one of a key, `profile` and `anonymous`")
        return self
