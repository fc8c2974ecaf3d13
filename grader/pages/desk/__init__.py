"""The marking desk, as a Jupyter Server extension. Others import `server`.

The server draws every page, and one script adds the keys. A save carries the version of the answer,
the scheme and the mark that its page showed, and is refused if any has changed.
"""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from grader.pages.desk.server import Desk

    return [{"module": __name__, "app": Desk}]
