"""One upload's use of the record, which other uploads may be changing at the same time.

There is no lock, so a killed upload blocks nobody. Each upload claims its files before it writes
them, and at its end looks whether the record is still as it left it. An upload that finds
another's claims keeps them for a day, since that one may go on writing and then be killed.
"""

import secrets
import time

from msgspec.structs import replace

from opatlas.plumbing.errors import OpatlasError
from opatlas.plumbing.files import RECORD_PREFIX
from opatlas.uploaders import Uploader, record
from opatlas.uploaders.record import Record, Stamp, Written

SETTLING = 1.0  # seconds to wait, in case another upload is about to overwrite the record
LONGEST_UPLOAD = 24 * 3600  # seconds


class Disturbed(Exception):
    """Another upload changed the record."""


class Ledger:
    def __init__(self, uploader: Uploader, owner: str, stamp: Stamp | None) -> None:
        self.path = RECORD_PREFIX + owner
        self._uploader, self.stamp = uploader, stamp
        self._token = secrets.token_hex(8)
        self._claims: Written = {}

    def read(self) -> Record | None:
        """None if the record is damaged."""
        self._seen = self._uploader.read(self.path)
        found = record.decode(self._seen)
        self._earlier = found or Record(1, {})
        return found

    def is_disturbed(self) -> bool:
        return self._uploader.read(self.path) != self._seen

    def claim(self, files: Written) -> None:
        """Claiming the files first lets the next upload finish this one, wherever it stops."""
        before = self._seen
        self._replace(replace(self._record(files), under_way=self._token))
        self._claims = files
        if self._uploader.read(self.path) == before:  # an uploader may hold writes until `commit`
            self._seen = before

    def settle(self, files: Written) -> None:
        final = self._record(files)
        if self._claims or final != record.decode(self._seen):
            self._replace(final)

    def restore_claims(self) -> None:
        """Put back our claims if another upload replaced them. Fail if it does so again."""
        if self._claims and self._add_claims():
            time.sleep(SETTLING)
            if self._add_claims():
                raise OpatlasError(
                    f"A later upload to {self._uploader.target} began before this one had ended, "
                    "and replaces its files. To keep this one, run it again afterwards."
                )

    def _record(self, files: Written) -> Record:
        """Record our files, and the files that unfinished uploads may still write."""
        earlier, now = self._earlier, int(time.time())
        kept = earlier.overtaken if now - earlier.overtaken_at < LONGEST_UPLOAD else {}
        claims = earlier.files if earlier.under_way not in ("", self._token) else {}
        # Keep another upload's claim only if it differs from what we write or remove at that path.
        new = {path: of for path, of in claims.items() if of[-1:] != files.get(path, [""])[-1:]}
        since = now if new else earlier.overtaken_at if kept else 0
        return Record(1, files, self.stamp, "", record.joined(kept, new), since)

    def _add_claims(self) -> bool:
        """Whether another upload is under way."""
        current = self.read() or Record(1, {})
        current.files = record.joined(self._claims, current.files)
        self._uploader.write(self.path, record.encode(current))
        return current.under_way not in ("", self._token)

    def _replace(self, new: Record) -> None:
        if self.is_disturbed():
            raise Disturbed
        content = record.encode(new)
        self._uploader.write(self.path, content)
        self._seen = content
