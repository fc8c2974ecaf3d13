"""The marking desk, as a Jupyter Server extension. Others import `server`."""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from grader.pages.desk.server import Desk

    return [{"module": __name__, "app": Desk}]
