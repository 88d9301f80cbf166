"""Text to the numbers of an encoder's pieces."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from tokenizers import Tokenizer

Tokenize = Callable[[str], list[int]]


def whole_tokenizer(file: Path) -> tuple[Tokenize, int]:
    """With the most tokens that it gives for a text."""
    tokenizer = Tokenizer.from_file(str(file))
    truncation: Any = tokenizer.truncation
    return lambda text: tokenizer.encode(text).ids, truncation["max_length"]


def narrow_tokenizer(file: Path, texts: Sequence[str]) -> tuple[Tokenize, int]:
    """Like `whole_tokenizer`, for these texts alone.

    The default encoder's 250,000 pieces take seconds and 300 MB to load, during which no other thread runs. Only those
    that occur in the texts can be chosen, so the others are left out.
    """
    whole: dict[str, Any] = msgspec.json.decode(file.read_bytes())
    model = whole["model"]
    if model["type"] != "Unigram" or model["byte_fallback"] or not (whole["normalizer"] and whole["pre_tokenizer"]):
        return whole_tokenizer(file)
    vocabulary, unknown = model["vocab"], model["unk_id"]

    def of(numbers: Sequence[int]) -> Tokenizer:
        narrow = model | {"unk_id": 0, "vocab": [vocabulary[number] for number in (unknown, *numbers)]}
        return Tokenizer.from_str(msgspec.json.encode(whole | {"model": narrow}).decode())

    bare = of([])
    normalised = (bare.normalizer.normalize_str(text) for text in texts)
    words = " ".join(word for text in normalised for word, _ in bare.pre_tokenizer.pre_tokenize_str(text))
    # A piece's first character may be the mark of a word's start, which a special token puts in mid-word.
    letters = set(words)
    number_of = {
        piece: number
        for number, (piece, _) in enumerate(vocabulary)
        if letters.issuperset(piece) and piece[1:] in words
    }
    tokenizer = of([number for number in number_of.values() if number != unknown])
    number_of |= {token["content"]: token["id"] for token in whole["added_tokens"]}

    def tokenize(text: str) -> list[int]:
        return [number_of.get(token.strip(), unknown) for token in tokenizer.encode(text).tokens]

    return tokenize, whole["truncation"]["max_length"]
