"""The marking desk: the web app in which TAs mark, as a Jupyter Server extension.

Start with `server`, which lists the pages, and then `page`, their base class. The server renders
every page, and scripts add keyboard shortcuts and save drafts. A form carries the version of the
subject that its page showed, and is refused if that has changed.
"""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, Any]]:
    from grader.pages.desk.server import Desk

    return [{"module": __name__, "app": Desk}]
