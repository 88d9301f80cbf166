"""What the streaming models keep on disk. The event log, or Kafka, can teach all of it again."""

from r4_collab.log import LOG
from r4_common.storage import Place

# Inside the log's folder, so that deleting the log deletes what was learned from it.
SNAPSHOT = Place("nfs_root", LOG.folder, ("stream.npz",), "cache")
LEARNER_CACHE = Place("home", "stream", ("*.sqlite*",), "scratch")
PLACES = (SNAPSHOT, LEARNER_CACHE)
