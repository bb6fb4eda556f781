"""GET requests to Prometheus's HTTP API. Every failure becomes an `InputError` with no secret."""

import json
import ssl
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from poisonbound.core.errors import InputError
from poisonbound.families.rules.server.login import Login, login_of
from poisonbound.families.rules.server.options import TOKEN, ServerOptions
from poisonbound.files.prometheus import remarks_of

MAX_REPLY_BYTES = 64 * 2**20
"""One reply, once it is unpacked."""
RETRIES = 3
LONGEST_PAUSE = 30
"""Seconds before a retry, whatever Retry-After asks for."""
_TIMEOUT, _CONNECTING = 120_000, 10
_LONGEST_QUOTE = 500


class TooLargeError(InputError):
    """The same query may succeed over a shorter time."""


class NotOfferedError(InputError):
    """The server has no such endpoint, or keeps it from this login."""


@dataclass
class Client:
    """`notes` gathers the server's hints about the queries."""

    http: httpx.Client
    login: Login
    timeout: float
    progress: Callable[[str], None]
    notes: list[str] = field(default_factory=list)

    def get(self, endpoint: str, **parameters: str) -> Any:
        """The ``data`` of a whole and successful reply."""
        url = f"{self.login.url}/api/v1/{endpoint}"
        response, body = self._exchange(url, parameters)
        for attempt in range(RETRIES):
            if response.status_code in (429, 503):
                pause = _pause(response.headers.get("Retry-After", ""), 2**attempt)
                self.progress(f"The server is busy, so waiting {pause:.0f} s")
                time.sleep(pause)
                response, body = self._exchange(url, parameters)
        reply = _parsed(body)
        if not response.is_success or reply.get("status") != "success":
            raise self._refusal(url, response, reply)
        with self.reading(endpoint):
            notes, is_partial = remarks_of(reply)
            data = reply["data"]
        if is_partial or response.status_code == 206:
            raise InputError(
                f"{url} gave a partial reply, so samples or rules may be missing; try again when "
                f"the server is healthy. {self.quote('. '.join(notes))}".rstrip()
            )
        self.notes += map(self.quote, notes)
        return data

    @contextmanager
    def reading(self, endpoint: str) -> Iterator[None]:
        """Refuse a reply that turns out not to have the documented shape."""
        try:
            yield
        except InputError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError, ArithmeticError):
            url = f"{self.login.url}/api/v1/{endpoint}"
            raise InputError(f"{url} gave a reply that is not in Prometheus's format") from None

    def quote(self, text: object) -> str:
        """A server's words, fit for a message."""
        return self.login.masked(str(text))[:_LONGEST_QUOTE]

    def _exchange(self, url: str, parameters: dict[str, str]) -> tuple[httpx.Response, bytearray]:
        deadline = time.monotonic() + self.timeout
        try:
            with self.http.stream("GET", url, params=parameters) as response:
                return response, _body(url, response, deadline)
        except httpx.ConnectTimeout:
            cause = "the connection timed out"
        except httpx.TimeoutException:
            cause = f"there was no whole reply within {self.timeout:g} s; try a longer ‹timeout›"
        except (httpx.RemoteProtocolError, httpx.DecodingError):
            cause = "the reply broke off, or is not HTTP"
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            cause = self.quote(error) or type(error).__name__
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                cause += "; if a private authority signed its certificate, give ‹ca_file›"
        raise InputError(f"cannot read {url}: {cause}")

    def _refusal(self, url: str, response: httpx.Response, reply: dict[str, Any]) -> InputError:
        code = response.status_code
        status = f"HTTP {code} {httpx.codes.get_reason_phrase(code)}".rstrip()
        if code in (401, 403):
            return (NotOfferedError if code == 403 else InputError)(
                f"{url} refused the login ({status}); check the token (‹token_file› or {TOKEN}), "
                "‹user› and its password, or ‹header›"
            )
        if response.next_request:
            to = response.next_request.url.copy_with(userinfo=b"", query=None, fragment=None)
            return InputError(
                f"{url} redirects to {self.quote(to)}. Redirects are never followed, so that a "
                "login goes nowhere else; give ‹prometheus› the server's own URL"
            )
        if code in (429, 503):
            status += f", {RETRIES + 1} times in a row"
        kind = NotOfferedError if code in (400, 404, 405, 501) else InputError
        if reply.get("status") == "error":
            kind = TooLargeError if "too many samples" in str(reply.get("error")) else kind
            return kind(
                f"{url} answered with an error ({status}): {self.quote(reply.get('error'))}"
            )
        hint = "; give ‹prometheus› the part of the URL before /api/v1" * (code in (200, 404))
        return kind(f"{url} gave no reply of Prometheus ({status}){hint}")


@contextmanager
def connected(options: ServerOptions, progress: Callable[[str], None]) -> Iterator[Client]:
    """A client that checks certificates, and follows no redirect."""
    login, timeout = login_of(options), (options.timeout or _TIMEOUT) / 1000
    try:
        trusted = options.ca_file and ssl.create_default_context(cafile=options.ca_file)
    except OSError as error:
        raise InputError(f"cannot read certificates from ‹ca_file›: {error.strerror}") from None
    try:
        http = httpx.Client(
            headers=[("Accept-Encoding", "gzip"), *login.headers],
            verify=trusted or True,
            timeout=httpx.Timeout(timeout, connect=min(timeout, _CONNECTING)),
            follow_redirects=False,
        )
    except (httpx.InvalidURL, ValueError, ImportError, OSError):  # These may quote a password.
        raise InputError(
            "cannot use the proxy or the certificates that the environment names; check "
            "HTTPS_PROXY, HTTP_PROXY, ALL_PROXY, NO_PROXY and SSL_CERT_FILE"
        ) from None
    with http:
        yield Client(http, login, timeout, progress)


def _body(url: str, response: httpx.Response, deadline: float) -> bytearray:
    # One chunk that is packed twice over could fill the memory before its size is seen.
    if response.headers.get("Content-Encoding", "gzip").lower() not in ("gzip", "identity"):
        raise InputError(f"{url} packed its reply otherwise than with gzip, which was asked for")
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise TooLargeError(f"{url} gave a reply past the limit of {MAX_REPLY_BYTES:,} bytes")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("the reply is too slow")
    return body


def _parsed(body: bytearray) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(reply := json.loads(body), dict):
            return reply
    return {}


def _pause(retry_after: str, otherwise: float) -> float:
    """The header holds seconds or a date.

    >>> _pause("5", 1), _pause("86400", 1), _pause("Wed, 21 Oct 2015 07:28:00 GMT", 1)
    (5, 30, 0)
    """
    try:
        is_date = not retry_after.isdigit()
        seconds = (
            parsedate_to_datetime(retry_after).timestamp() - time.time()
            if is_date
            else int(retry_after)
        )
    except (ValueError, OverflowError):
        seconds = otherwise
    return min(max(seconds, 0), LONGEST_PAUSE)
