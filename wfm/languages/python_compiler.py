"""Asks Python's compiler whether a file is valid, without compiling the same code again.

`implement` checks a file once for each commit that changes it, and most of its definitions are as
they were. So the file is cut before its functions, classes and methods, and the pieces that compile
are remembered. The cuts are guesses: a wrong one, as within a string, leaves a piece that does not
compile. Only the whole file is ever called invalid.
"""

import re

_CUT = rb"\n\n(?=@|def |class |    @|    def \w+\(\s*(?:self|cls)\b)"
_INDENT = b"    "
_MAX_REMEMBERED = 2**17

_futures_after: dict[tuple[bytes, int], int] = {}
"""For each piece that compiles, by its hash and the future features before it, those after it."""


def syntax_error(source: bytes) -> SyntaxError | None:
    import warnings

    with warnings.catch_warnings(action="ignore"):
        # Other bytes depend on the encoding that the first piece declares.
        if source.isascii() and _compiles_in_pieces(source):
            return None
        try:
            compile(source, "", "exec", dont_inherit=True)
        except SyntaxError as error:
            return error
    return None


def _compiles_in_pieces(source: bytes) -> bool:
    pieces, futures = _pieces(source), 0
    for number, (piece, following) in enumerate(zip(pieces, [*pieces[1:], b""], strict=True)):
        start = b"class _:\n" if number and piece.startswith(_INDENT) else b""
        # `pass` stands for a method that follows, and so shows that one can.
        end = b"\n\n    pass" if following.startswith(_INDENT) else b"\n\n" * bool(following)
        if (after := _compile_piece(start + piece + end, futures)) is None:
            return False
        futures = after
    return True


def _pieces(source: bytes) -> list[bytes]:
    """A nested function stays with the one around it, whose scope it shares."""
    pieces: list[list[bytes]] = []
    is_in_class = False
    for piece in re.split(_CUT, source):
        if pieces and piece.startswith(_INDENT) and not is_in_class:
            pieces[-1].append(piece)
        else:
            pieces.append([piece])
        if outermost := re.findall(rb"\n([\w@]+)", b"\n" + piece):
            is_in_class = outermost[-1] == b"class"
    return [b"\n\n".join(parts) for parts in pieces]


def _compile_piece(piece: bytes, futures: int) -> int | None:
    """The flags of the future features after a piece. `None` if it fails, or depends on others."""
    import __future__

    import hashlib

    key = hashlib.sha256(piece).digest(), futures
    if (known := _futures_after.get(key)) is not None:
        return known
    try:
        code = compile(piece, "", "exec", futures, dont_inherit=True)
        if _has_outer_global(piece):
            return None
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return None
    if len(_futures_after) >= _MAX_REMEMBERED:
        _futures_after.clear()
    flags = __future__.annotations.compiler_flag | __future__.barry_as_FLUFL.compiler_flag
    _futures_after[key] = code.co_flags & flags
    return _futures_after[key]


def _has_outer_global(piece: bytes) -> bool:
    """Whether `global` stands outside a function, where it can conflict with an earlier piece."""
    import ast

    pending: list[ast.AST] = [ast.parse(piece)] if re.search(rb"global[\s\\]", piece) else []
    while pending:
        if isinstance(node := pending.pop(), ast.Global):
            return True
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.expr):
            pending += ast.iter_child_nodes(node)
    return False
