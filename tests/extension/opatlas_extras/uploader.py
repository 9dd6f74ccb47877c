import sqlite3
from pathlib import Path

from opatlas import Uploader


class SqliteUploader(Uploader):
    """Keeps the files as rows of a database: `--to sqlite:docs.db`."""

    database: sqlite3.Connection | None = None

    def read(self, path: str) -> bytes | None:
        if not Path(self.target).exists():  # a dry run must not create it
            return None
        row = self._connect().execute("SELECT content FROM files WHERE path=?", [path]).fetchone()
        return row[0] if row else None

    def write(self, path: str, content: bytes) -> None:
        self._connect().execute("REPLACE INTO files VALUES (?, ?)", [path, content])

    def delete(self, path: str) -> None:
        self._connect().execute("DELETE FROM files WHERE path=?", [path])

    def commit(self, message: str) -> None:
        self._connect().commit()

    def close(self) -> None:
        if self.database:
            self.database.close()

    def _connect(self) -> sqlite3.Connection:
        if not self.database:
            self.database = sqlite3.connect(self.target)
            self.database.execute("CREATE TABLE IF NOT EXISTS files (path PRIMARY KEY, content)")
        return self.database
