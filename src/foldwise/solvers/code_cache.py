"""Keep compiled code between runs, for as long as no solver's source changes.

Numba's own `cache=True` watches only a function's own file, and raises where it cannot write. It also numbers a
function's signatures in one index, so two processes that write at once can file code under the wrong signature.
"""

import hashlib
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile


@cache
def _source_digest() -> str:
    folder, digest = Path(__file__).parent, hashlib.sha256()
    for path in sorted(folder.rglob("[!.]*.py")):  # an editor's lock files start with a dot
        digest.update(path.relative_to(folder).as_posix().encode() + b"\0" + path.read_bytes() + b"\0")
    return digest.hexdigest()


class CodeCache(FunctionCache):
    """One function's code, with an index for each signature. Numba loads and saves under its compiler's lock."""

    def holds(self, signature: Any, context: Any) -> bool:
        return Path(self.cache_path, f"{self._file_name(signature, context.codegen())}.nbi").exists()

    def load_overload(self, signature: Any, context: Any) -> Any:
        self._turn_to(signature, context.codegen())
        with suppress(OSError):  # another user's files
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, code: Any) -> None:
        self._turn_to(signature, code.codegen)
        with suppress(OSError):  # a full disk
            super().save_overload(signature, code)

    def _turn_to(self, signature: Any, codegen: Any) -> None:
        self._cache_file = IndexDataCacheFile(self.cache_path, self._file_name(signature, codegen), _source_digest())

    def _file_name(self, signature: Any, codegen: Any) -> str:
        """It covers all that the code depends on, so an index left by a crash cannot point at other code."""
        key = repr((_source_digest(), numba.__version__, codegen.magic_tuple(), [str(each) for each in signature]))
        return f"{self._impl.filename_base}.{hashlib.sha256(key.encode()).hexdigest()[:16]}"
