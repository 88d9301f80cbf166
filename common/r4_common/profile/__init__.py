"""What a reader likes, in the form that the stages and pages share."""

from r4_common.profile.stored import PROFILE_KEY, PROFILE_KEYS, load_profile
from r4_common.profile.taste import Interest, Profile, ReadArticle

__all__ = ["PROFILE_KEY", "PROFILE_KEYS", "Interest", "Profile", "ReadArticle", "load_profile"]
