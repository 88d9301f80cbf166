import trafilatura

from r4_common.markup import plain_text, safe_html
from r4_common.records import Extraction


def extract_article(url: str, markup: str | bytes) -> Extraction:
    found = trafilatura.extract(
        markup, output_format="html", favor_precision=True, include_comments=False, include_links=True
    )
    if not found:
        return Extraction(url, error="no text")
    return Extraction(url, safe_html(found, url), plain_text(found))
