"""Writing files: whole or not at all, and never over another without `force`."""

import os
from pathlib import Path

from stopwise.errors import InputError


def check(path: str | Path, force: bool = False, argument: str = "path") -> Path:
    """Refuse a path that cannot, or may not, be written. Call it before long work."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():
            problem = "is not an ordinary file. Give the name of a file"
        elif path.exists() and not force:
            problem = "already exists. Choose another name, or use `force` to replace it"
        elif not path.parent.is_dir():
            problem = "is in a folder that does not exist. Create the folder first"
        elif not os.access(path.parent, os.W_OK):
            problem = "is in a folder that you may not write to. Choose another"
        else:
            return path
    except OSError as error:
        problem = f"cannot be written: {error.strerror}"
    raise InputError(f"{str(path)!r} {problem}.", argument)


def write(path: str | Path, content: str | bytes, *, force: bool = False) -> Path:
    """Write `content` beside `path` and move it into place; text is stored as UTF-8."""
    target = check(path, force).resolve()
    draft = target.with_name(f".stopwise-{os.urandom(6).hex()}.part")
    try:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)
        if check(path, force).exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{str(path)!r} cannot be written: {error.strerror}.", "path") from None
    finally:
        draft.unlink(missing_ok=True)
    return Path(path)
