"""The versions of the small JSON files of the logs and the builds."""

from r4_common.formats.versioned import VersionedJson

JSON = VersionedJson(1)
JOURNAL_STATE = VersionedJson(2)
"""From format 2 on, a journal's files may differ in their columns."""
