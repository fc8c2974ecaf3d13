"""The marking desk, as a Jupyter Server extension. Others import `server`.

The server draws every page, and scripts add the keys and keep what is typed. A form carries the
version of the subject that its page showed, and is refused if that has changed.
"""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from grader.pages.desk.server import Desk

    return [{"module": __name__, "app": Desk}]
