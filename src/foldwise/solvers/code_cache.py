"""Keep compiled code between runs, for as long as no solver's source changes.

Numba's own `cache=True` watches only a function's own file, and raises where it cannot write.
"""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import CompileResultCacheImpl, FunctionCache


@cache
def _source_digest() -> str:
    folder, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted(folder.rglob("[!.]*.py")):  # an editor's lock files start with a dot
        digest.update(path.relative_to(folder).as_posix().encode() + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()[:16]


class _Files(CompileResultCacheImpl):
    def get_filename_base(self, fullname: str, abiflags: str) -> str:
        # In the names, so that an index written before a full disk or a crash cannot point at older code.
        return f"{super().get_filename_base(fullname, abiflags)}.{_source_digest()}"


class _Cache(FunctionCache):
    _impl_class = _Files

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):  # another user's files
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, code: Any) -> None:
        with suppress(OSError):  # a full disk
            super().save_overload(signature, code)


def keep_compiled_code(dispatcher: Any, function: Callable[..., Any]) -> None:
    """Where no folder can be written, nothing is kept, and each process compiles what it needs."""
    with suppress(RuntimeError):  # Numba's word for having found no folder
        dispatcher._cache = _Cache(function)
