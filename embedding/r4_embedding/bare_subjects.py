"""A word or two, as a reader types an interest, lies near every other short text, whatever either is about.

With Granite, 网球 (tennis) has a cosine of 0.6 with "tennis" and with "network" alike. The mean of unrelated subjects
shows what they share for being bare, and a query is better without it.
"""

from r4_common.vectors import Floats, unit
from r4_embedding.centring import centred

BARE_SUBJECTS = (
    *("history", "weather", "architecture", "fishing", "law", "furniture", "philosophy", "railways"),
    *("dentistry", "folk dance", "insurance", "deserts", "sailing", "poetry", "elections", "car repair"),
    *("教育", "茶叶", "物流", "书法", "農業", "温泉", "マンガ", "날씨"),
    *("налоги", "театр", "химия", "Ehe", "Bergbau", "chevaux", "impresoras", "الصحافة"),
)


def without_bareness(queries: Floats, bare_subjects: Floats) -> Floats:
    return centred(queries, unit(bare_subjects.mean(axis=0)))
