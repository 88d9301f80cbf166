"""Apart from the other records, which need numpy, so that the extractor's processes start without it."""

from dataclasses import dataclass


@dataclass
class Extraction:
    url: str
    html: str = ""
    text: str = ""
    image_url: str = ""
    error: str = ""
