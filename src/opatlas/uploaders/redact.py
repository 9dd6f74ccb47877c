"""Keeping credentials out of messages."""

import os
import re
from urllib.parse import unquote

_USER = re.compile(r"(?<=://)\S{1,4096}@")
_QUERY = re.compile(r"(://[^\s?]{1,4096}\?)[^\s'\"`]+")
_SECRET_VARIABLE = re.compile(r"(?i)(^|_)(secret|token|password|key|key_id)$")


def redact(message: str, *urls: str) -> str:
    """Hide the users and queries of URLs, the passwords of `urls`, and secret variables' values."""
    secrets = {value for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
    secrets = {secret for secret in secrets if len(secret) >= 8}  # shorter ones match plain words
    for url in urls:
        user = url.partition("://")[2].rpartition("@")[0]
        password = user.partition(":")[2] or (user if len(user) >= 8 else "")  # a token, not `git@`
        # A library that misreads a password with / or @ in it repeats only a piece.
        pieces = (piece for piece in re.split(r"[/@?#:]", password) if len(piece) >= 4)
        secrets |= {password, unquote(password), *pieces}
    for secret in sorted(secrets - {""}, key=lambda secret: (-len(secret), secret)):
        message = re.sub(rf"(?<![^\W_]){re.escape(secret)}(?![^\W_])", "***", message)
    return _QUERY.sub(r"\1***", _USER.sub("***@", message))
