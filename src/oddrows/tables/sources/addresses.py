"""A database's address, whose password goes to the driver and nowhere else."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from oddrows.errors import InputError

_SCHEME = re.compile(r"(?:jdbc:)?[A-Za-z][\w+.-]+://")
# To the last @, since people leave an @ or a / in a password unescaped. After a port, and before
# a parameter with an @ in it, there is no password.
_BEFORE_HOST = re.compile(r"(://[^:/?\s]*):(?!\d+(?:/[^?@]*)?\?\w+=)(.*)@", re.DOTALL)
_PARAMETER = re.compile(r"\b((?:ssl)?password|pwd)\s*=\s*('[^']*'|[^&\s]*)", re.IGNORECASE)


def is_address(source: object) -> bool:
    return isinstance(source, str) and _SCHEME.match(source) is not None


def without_password(text: str) -> str:
    """Any text, with the passwords of the addresses in it left out."""
    if "://" not in text and "password=" not in text:
        return text
    return _BEFORE_HOST.sub(r"\1@", _PARAMETER.sub(r"\1=***", text))


@dataclass(frozen=True)
class Address:
    shown: str
    uri: str = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)

    @classmethod
    def of(cls, given: str) -> "Address":
        shown = _BEFORE_HOST.sub(r"\1@", given).partition("?")[0]
        # SQLAlchemy's addresses name a driver too.
        uri, count = re.subn(r"^postgres(?:ql)?(?:\+\w+)?://", "postgresql://", given)
        if not count:
            raise InputError(
                f"cannot read {without_password(shown)}: the only addresses that can be read are "
                "postgresql://USER@HOST/DB; anything else must be a file on this machine"
            )
        secrets = [
            match[2] for pattern in (_BEFORE_HOST, _PARAMETER) for match in pattern.finditer(uri)
        ]
        # libpq would split at the first @ or /, and quote the rest of the password in its errors.
        uri = _BEFORE_HOST.sub(
            lambda match: f"{_escaped(match[1], ':/')}:{_escaped(match[2])}@", uri
        )
        uri = re.sub(r"(?<=password=)[^&]*", lambda match: _escaped(match[0]), uri)
        if "connect_timeout=" not in uri:  # libpq would wait for ever.
            uri += f"{'&' if '?' in uri else '?'}connect_timeout=20"
        spellings = {
            each for secret in secrets for each in (secret, unquote(secret), _escaped(secret))
        }
        return cls(shown, uri, tuple(sorted(spellings - {""}, key=len, reverse=True)))

    def scrubbed(self, message: str) -> str:
        message = message.replace(self.uri, self.shown)
        for secret in self.secrets:
            message = re.sub(rf"(?<!\w){re.escape(secret)}(?!\w)", "***", message)
        return message


def _escaped(text: str, safe: str = "") -> str:
    return quote(unquote(text, errors="surrogateescape"), safe, errors="surrogateescape")
