"""Text to the numbers of an encoder's pieces."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import msgspec
from tokenizers import Tokenizer

Tokenize = Callable[[str], list[int]]


class _Piece(msgspec.Struct, array_like=True, gc=False):
    text: str
    score: float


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
    parts = msgspec.json.decode(file.read_bytes(), type=dict[str, msgspec.Raw])
    model_parts = msgspec.json.decode(parts.pop("model"), type=dict[str, msgspec.Raw])
    packed_vocabulary = model_parts.pop("vocab")
    rest, model = ({name: msgspec.json.decode(raw) for name, raw in each.items()} for each in (parts, model_parts))
    if model["type"] != "Unigram" or model["byte_fallback"] or not (rest["normalizer"] and rest["pre_tokenizer"]):
        return whole_tokenizer(file)
    vocabulary, unknown = msgspec.json.decode(packed_vocabulary, type=list[_Piece]), model["unk_id"]
    specials = {token["content"]: token["id"] for token in rest["added_tokens"]}

    def of(numbers: Sequence[int]) -> Tokenizer:
        narrow = model | {"unk_id": 0, "vocab": [vocabulary[number] for number in (unknown, *numbers)]}
        return Tokenizer.from_str(msgspec.json.encode(rest | {"model": narrow}).decode())

    bare, joined = of([]), " ".join(texts)
    for special in specials:
        joined = joined.replace(special, " ")  # what follows one begins a word
    words = " ".join(word for word, _ in bare.pre_tokenizer.pre_tokenize_str(bare.normalizer.normalize_str(joined)))
    number_of = {piece.text: number for number, piece in enumerate(vocabulary) if piece.text in words}
    tokenizer = of([number for number in number_of.values() if number != unknown])
    number_of |= specials

    def tokenize(text: str) -> list[int]:
        return [number_of.get(token.strip(), unknown) for token in tokenizer.encode(text).tokens]

    return tokenize, rest["truncation"]["max_length"]
