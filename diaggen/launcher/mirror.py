"""A twin of the file system, in which some files are copies and all else links to the real thing.

A compiler that is pointed at the twins of its source and folders searches them just as it would
have searched the originals, so diaggen need not know the rules of that search.
"""

from __future__ import annotations

import os
from contextlib import suppress


class Mirror:
    def __init__(self, folder: str) -> None:
        self._root = os.path.join(folder, "root")
        self._here = os.path.join(folder, "here")
        self._opened: set[str] = set()  # the real folders whose twins are folders too, not links
        self._open(os.getcwd())
        os.symlink(self._root + os.getcwd(), self._here)

    @property
    def prefixes(self) -> dict[str, str]:
        """What to replace in a twin's path, and by what, to spell the original's."""
        return {self._here + os.sep: "", self._root + os.sep: os.sep}

    def twin_of(self, path: str) -> str:
        """Each folder on the way is opened, so that no `..` or link leads out of the mirror."""
        parts = os.path.join(os.getcwd(), path).split(os.sep)
        for count in range(2, len(parts) + 1):
            if os.path.isdir(folder := os.path.realpath(os.sep.join(parts[:count]))):
                self._open(folder)
        return self._root + path if os.path.isabs(path) else os.path.join(self._here, path)

    def write(self, path: str, data: bytes) -> str:
        """Gives the twin of a file, which need not exist, other contents."""
        real = os.path.realpath(path)
        self._open(os.path.dirname(real))
        with suppress(FileNotFoundError):
            os.unlink(self._root + real)  # or the link would lead the data to the original
        with open(self._root + real, "xb") as file:
            file.write(data)
        with suppress(FileNotFoundError):  # for __TIMESTAMP__
            os.utime(self._root + real, (os.path.getatime(real), os.path.getmtime(real)))
        return self.twin_of(path)

    def _open(self, folder: str) -> None:
        if folder in self._opened:
            return
        self._opened.add(folder)
        twin = self._root + folder.rstrip(os.sep)
        if folder != os.sep:
            self._open(os.path.dirname(folder))
        with suppress(FileNotFoundError):
            os.unlink(twin)
        os.mkdir(twin)
        # A folder on the way, such as another user's home, may be closed to reading.
        with suppress(PermissionError), os.scandir(folder) as entries:
            for entry in entries:
                is_link = entry.is_symlink()
                target = self._root + os.path.realpath(entry) if is_link else entry.path
                os.symlink(target, os.path.join(twin, entry.name))
