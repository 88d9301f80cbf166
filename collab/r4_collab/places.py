"""The small files below `<nfs>/collab/`."""

from r4_collab.formats import JSON
from r4_common.storage import Place

RULES = Place("nfs_root", "collab", ("rules.json",), "original", cure=JSON.cure)
EXPERIMENTS = Place("nfs_root", "collab", ("experiments.json",), "original", cure=JSON.cure)
REBUILDS = Place("nfs_root", "collab", ("rebuilds.json",), "cache")
VECTORS = Place("nfs_root", "collab", ("vectors.npz",), "cache")
