"""Where the installed templates, headers and build modules are."""

import os

TEMPLATES = os.path.realpath(os.path.join(os.path.dirname(__file__), "templates"))


def cache() -> str:
    """The user's folder for what is made once and kept."""
    folder = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return os.path.abspath(os.path.join(folder, "diaggen"))
