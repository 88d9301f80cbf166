"""The stages and the ranking's methods, in a reader's words."""

PURPOSES = {
    "sync": "Fetching feeds",
    "embedding": "Learning your interests",
    "recall": "Finding matches",
    "prerank": "Making a shortlist",
    "crawler": "Fetching pages",
    "extractor": "Extracting the text",
    "train": "Training the ranking",
    "rank": "Ordering the list",
    "collab": "Learning from all readers",
    "imports": "Importing from other readers",
}


def method_in_words(method: str) -> str:
    """Follows "ranked by"."""
    return "the built-in formula" if method == "prior" else method
