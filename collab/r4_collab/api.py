"""The Python API. These names are kept stable; the rest of the package is not."""

from r4_collab.building import build
from r4_collab.evaluation import evaluate
from r4_collab.importing import import_events, import_items, import_users
from r4_collab.model import Event, Model, Query, Recommendation
from r4_collab.options import ActionWeights, BuildOptions
from r4_collab.read_options import ReadOptions
from r4_collab.recommender import Recommender
from r4_collab.storage import erase_user
from r4_common.settings import Settings

__all__ = [
    "ActionWeights",
    "BuildOptions",
    "Event",
    "Model",
    "Query",
    "ReadOptions",
    "Recommendation",
    "Recommender",
    "Settings",
    "build",
    "erase_user",
    "evaluate",
    "import_events",
    "import_items",
    "import_users",
]
