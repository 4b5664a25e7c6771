"""Uploaded files, each batch in a temporary folder that lasts while a page refers to it."""

import re
import shutil
from collections import Counter
from collections.abc import AsyncIterator, Iterable
from pathlib import Path

from stopwise.errors import InputError

RELOAD_SECONDS = 15
"""How long files outlast their page, so that reloading it keeps them."""


class Uploads:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._holders: Counter[str] = Counter()

    def folder(self, token: str) -> Path:
        if not re.fullmatch(r"[0-9a-f-]{32,36}", token):
            raise InputError("That is no upload.", "data")
        return self.root / token

    def path(self, token: str, name: str) -> Path:
        """Return the place of a file, or of one in a folder."""
        folder = self.folder(token)
        if not (path := folder / name).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{name!r} is no name of a file.", "data")
        return path

    def exist(self, token: str, names: Iterable[str]) -> bool:
        return all(self.path(token, name).exists() for name in names)

    async def store(self, token: str, name: str, chunks: AsyncIterator[bytes]) -> None:
        path = self.path(token, name)
        if not self._holders[token]:
            raise InputError("No page expects this file.", "data")
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            async for chunk in chunks:
                file.write(chunk)

    def hold(self, token: str) -> None:
        self.folder(token).mkdir(exist_ok=True)
        self._holders[token] += 1

    def release(self, token: str) -> None:
        self._holders[token] -= 1
        if self._holders[token] <= 0:
            del self._holders[token]
            shutil.rmtree(self.folder(token), ignore_errors=True)
