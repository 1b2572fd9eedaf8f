"""Where the installed templates, headers and build modules are."""

import os

TEMPLATES = os.path.realpath(os.path.join(os.path.dirname(__file__), "templates"))
