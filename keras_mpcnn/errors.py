"""The one exception that users are meant to see, and the wording of its advice.

Advice names an argument the way that its reader would type it: `--label` on the command line, and
`label=` in Python. So messages outside `cli` never spell a flag: they call `argument` or `setting`.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_on_command_line = ContextVar("on_command_line", default=False)


class InputError(ValueError):
    """A problem that the user can fix. The message names the place, the cause and the way out.

    The command line prints it without a traceback and exits with 2.

    Example:
        >>> try:
        ...     Matcher(filtres=64)
        ... except InputError as error:
        ...     print(error)
        There is no option 'filtres'.
        Did you mean filters?
    """


@contextmanager
def command_line() -> Iterator[None]:
    """Within this block, advice is spelled as command-line flags."""
    token = _on_command_line.set(True)
    try:
        yield
    finally:
        _on_command_line.reset(token)


def is_command_line() -> bool:
    return _on_command_line.get()


def argument(name: str, value: object = None) -> str:
    """Spell an argument that has a flag of its own: `--teacher minilm`, or `teacher="minilm"`.

    Without a value, it gives only the name: `--teacher`, or `teacher=`.
    """
    if not is_command_line():
        return f"{name}={'' if value is None else _in_python(value)}"
    if isinstance(value, bool):
        return f"--{'' if value else 'no-'}{name.replace('_', '-')}"
    return f"--{name.replace('_', '-')}{'' if value is None else f' {value}'}"


def setting(name: str, value: object) -> str:
    """Spell an option of docs/options.md: `--set symmetric=false`, or `symmetric=False`."""
    if not is_command_line():
        return f"{name}={_in_python(value)}"
    return f"--set {name}={str(value).lower() if isinstance(value, bool) else value}"


def _in_python(value: object) -> str:
    is_text = isinstance(value, str) and not value.isupper()  # "N" is a placeholder
    return json.dumps(value) if is_text else str(value)
