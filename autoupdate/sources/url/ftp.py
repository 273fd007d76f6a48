"""Files and folders over FTP. A file is skipped while its time and size stay the same."""

import ftplib
import posixpath
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote, unquote, urlsplit

from autoupdate.base import clock, disk, redact, variables
from autoupdate.base.content import CHUNK, digest, write_stream
from autoupdate.base.errors import UpdateError
from autoupdate.base.limits import Limit
from autoupdate.base.redact import excerpt, safe_url
from autoupdate.base.retries import Temporary
from autoupdate.sources.faults import SILENCE_SECONDS, NotFound, persist
from autoupdate.sources.files.site import Link
from autoupdate.sources.http.connections import origin_of, slots_of
from autoupdate.sources.http.settings import HttpSettings
from autoupdate.sources.job import Fetched, Job, Validator


class FtpSite:
    def __init__(self, job: Job, url: str) -> None:
        self._job = job
        expanded = variables.expand_url(url)
        self._origin = origin_of(expanded)
        parts = urlsplit(expanded)
        self.url = redact.without_login(expanded)
        settings = job.settings(HttpSettings)
        if settings.tls:
            raise UpdateError("ftp:// is not encrypted, so `tls` can't apply. Remove it, or use an https:// address.")
        self._user, self._password = unquote(parts.username or ""), unquote(parts.password or "")
        if settings.auth and settings.auth.username:
            self._user = variables.expand(settings.auth.username)
            self._password = variables.expand(settings.auth.password or "")
        redact.register(self._password)

    def links(self) -> list[Link]:
        def listing(ftp: ftplib.FTP) -> list[Link]:
            links: list[Link] = []

            def add(line: str) -> None:
                name = quote(posixpath.basename(line), encoding=ftp.encoding)
                links.append(Link(f"{self.url.rstrip('/')}/{name}"))
                Limit.MAX_ARCHIVE_MEMBERS.check(len(links), safe_url(self.url))

            ftp.cwd(_path(self.url))
            ftp.retrlines("NLST", add)
            return links

        return self._in_session(self.url, listing)

    def download(self, url: str, target: Path, validator: Validator) -> Fetched:
        path, origin = _path(url), safe_url(url)

        def get(ftp: ftplib.FTP) -> Fetched:
            ftp.voidcmd("TYPE I")
            size, modified = _number(ftp, f"SIZE {path}"), _number(ftp, f"MDTM {path}")
            state = digest([origin, size, modified])
            if validator.get("state") == state:
                return Fetched(None, validator, origin)
            Limit.MAX_DOWNLOAD_BYTES.check(size or 0, origin)
            content = write_stream(self._chunks(ftp, path, size), target, origin)
            ftp.voidresp()
            # The end of a transfer looks like a dropped connection, and a file may be served while it is written.
            if size not in (None, content.pointer.size) or _number(ftp, f"MDTM {path}") != modified:
                raise Temporary(f"{origin}: the file was cut off, or changed while it was read.")
            return Fetched(content, {"state": state} if _is_settled(modified) else {}, origin)

        return self._in_session(url, get)

    def _chunks(self, ftp: ftplib.FTP, path: str, size: int | None) -> Iterator[bytes]:
        done = 0
        with ftp.transfercmd(f"RETR {path}") as connection, connection.makefile("rb") as stream:
            while chunk := stream.read(CHUNK):
                self._job.deadline.seconds_left()
                done += len(chunk)
                self._job.progress(done, size)
                yield chunk

    def _in_session[T](self, url: str, action: Callable[[ftplib.FTP], T]) -> T:
        deadline, origin = self._job.deadline, safe_url(url)

        def session() -> T:
            # Latin-1 passes any bytes through, so names work in whatever encoding the server has.
            with closing(ftplib.FTP(timeout=SILENCE_SECONDS, encoding="latin-1")) as ftp:
                ftp.connect(self._origin[1] or "", self._origin[2] or 0)
                ftp.login(self._user.encode().decode("latin-1"), self._password.encode().decode("latin-1"))
                return action(ftp)

        def attempt() -> T:
            try:
                with deadline.holding(slots_of(self._origin)):
                    return deadline.enforce(session)
            except ftplib.error_perm as error:
                raise _refusal(origin, str(error)) from None
            except ValueError:
                raise UpdateError(f"{origin}: its path or login holds a line break. Check the URL.") from None
            except ftplib.Error as error:
                raise Temporary(f"{origin} answered FTP {excerpt(str(error), 3)}.") from None
            except (OSError, EOFError) as error:
                if disk.is_full(error):
                    raise
                raise Temporary(f"{origin}: can't connect, or the server hung up.") from None

        return persist(attempt, deadline)


def _path(url: str) -> str:
    """From the folder that the login starts in, as curl has it."""
    return unquote(urlsplit(url).path.encode(), "latin-1").removeprefix("/") or "."


def _number(ftp: ftplib.FTP, command: str) -> int | None:
    """None if the server lacks the command. A missing file shows when it is asked for."""
    with suppress(ftplib.error_perm, ValueError):
        return int(ftp.sendcmd(command)[4:].partition(".")[0])
    return None


def _is_settled(modified: int | None) -> bool:
    """Times resolve to a second and clocks differ, so a file that was just written may change again unseen."""
    a_moment_ago = clock.now() - timedelta(minutes=10)
    return modified is not None and modified < int(a_moment_ago.strftime("%Y%m%d%H%M%S"))


def _refusal(origin: str, reply: str) -> UpdateError:
    message = f"{origin} answered FTP {excerpt(reply, 3)}."
    if reply.startswith("550"):
        return NotFound(f"{message} Check the URL; for a folder, set `link`.", private=excerpt(reply, 500))
    return UpdateError(f"{message} Check the user and password.", private=excerpt(reply, 500))
