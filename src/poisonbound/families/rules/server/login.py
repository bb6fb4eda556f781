"""A server's address and the headers that log in to it. No message here repeats a given value."""

import os
import re
from base64 import b64encode
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

import httpx

from poisonbound.core.errors import InputError
from poisonbound.families.rules.server.options import HEADERS, PASSWORD, TOKEN, ServerOptions

MAX_SECRET_BYTES = 2**16

_HEADER = re.compile(r"([\w!#$%&'*+.^`|~-]+):[ \t]*([ -~]*)", re.ASCII)


@dataclass(frozen=True)
class Login:
    """`url` holds no user or password, so it may be shown."""

    url: str
    headers: list[tuple[str, str]] = field(repr=False)
    secrets: frozenset[str] = field(repr=False)

    def masked(self, text: str) -> str:
        """A server's text, without the secrets that it repeats."""
        forms = {x for secret in self.secrets for x in (secret, quote(secret, safe="")) if x}
        longest_first = sorted(forms, key=len, reverse=True)
        return re.sub("|".join(map(re.escape, longest_first)), "***", text) if forms else text


def login_of(options: ServerOptions) -> Login:
    """Gather the secrets from the URL, the files and the environment."""
    url = _url(options.prometheus or "")
    lines = [*options.header, *_secret(options.header_file, "‹header_file›", HEADERS).splitlines()]
    headers = [_header(line) for line in lines if line.strip()]
    if token := _secret(options.token_file, "‹token_file›", TOKEN).strip():
        if not re.fullmatch("[!-~]+", token):
            raise InputError("the bearer token must be one word of ASCII, without 'Bearer'")
        headers.append(("Authorization", f"Bearer {token}"))
    user, password = _user_and_password(options, url)
    if user or password:
        pair = f"{user}:{password}".encode(errors="surrogateescape")
        headers.append(("Authorization", f"Basic {b64encode(pair).decode()}"))
    if sum(name.lower() == "authorization" for name, _ in headers) > 1:
        raise InputError(
            f"there is more than one login; keep one of a token (‹token_file› or {TOKEN}), a user "
            "with a password, and an Authorization header"
        )
    # Some services take a key as the user, with no password.
    secrets = {password or user, *(word for _, value in headers for word in value.split()[-1:])}
    secrets |= {value for _, value in headers}
    return Login(str(url.copy_with(userinfo=b"")).rstrip("/"), headers, frozenset(secrets))


def _url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
        is_plain = url.host and not set("?#") & set(text) and b"@" not in url.raw_path
        if is_plain and url.scheme in ("http", "https") and 0 <= (url.port or 0) < 2**16:
            return url
    except (httpx.InvalidURL, ValueError):
        pass
    raise InputError(
        "‹prometheus› must be a URL such as http://localhost:9090 or https://host/prefix, with no "
        "? or #. A password in it must be percent-encoded"
    )


def _user_and_password(options: ServerOptions, url: httpx.URL) -> tuple[str, str]:
    if (options.user and url.username) or (options.password_file and url.password):
        raise InputError("give the user and the password in the URL or as options, not both")
    user = options.user or url.username
    if ":" in user:
        raise InputError(f"‹user› cannot hold a colon; give the password in {PASSWORD}")
    if not user and options.password_file:
        raise InputError("‹password_file› needs ‹user›")
    if url.password or not user:
        return user, url.password
    password = _secret(options.password_file, "‹password_file›", PASSWORD)
    if options.user and not password:
        raise InputError(f"‹user› needs a password, in ‹password_file› or the variable {PASSWORD}")
    return user, password


def _header(line: str) -> tuple[str, str]:
    if not (found := _HEADER.fullmatch(line.strip())):
        raise InputError("a header is written 'Name: value', on one line and in ASCII")
    return found[1], found[2]


def _secret(path: Path | None, option: str, variable: str) -> str:
    """The path is not shown either, as it may be the secret itself by mistake."""
    if path is None:
        return os.environ.get(variable, "").rstrip("\r\n")
    try:
        with path.open("rb") as file:
            data = file.read(MAX_SECRET_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the file of {option}: {error.strerror}") from None
    if not data.strip() or len(data) > MAX_SECRET_BYTES:
        raise InputError(f"the file of {option} must hold from 1 to {MAX_SECRET_BYTES:,} bytes")
    return data.decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
