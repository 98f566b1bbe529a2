"""Compiles a helper only as far as its callers need it: to LLVM's code, which they copy in.

Numba would also optimise it and make machine code of it, which nothing would ever run.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler


class _UnbuiltLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        return 0

    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)  # there is no memory to set it in


class HelperCompiler(compiler.Compiler):
    """Numba's own pipeline, ending in a library that is never built."""

    def define_pipelines(self) -> Any:
        state = self.state
        state.library = _UnbuiltLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        return super().define_pipelines()
