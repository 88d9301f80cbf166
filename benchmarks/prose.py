"""Generated text with the statistics that search depends on.

Its sentences are those of the demo's sample, so short words and their pairs are as common as in English. Each longer
word is replaced by one of 300,000, drawn by Zipf's law. Lengths are log-normal, with a mean of about 600 words.
"""

import random
import re
import tomllib
from importlib.resources import files

import numpy as np

_VOCABULARY, _CHARACTERS = 300_000, 6000
_LONGER_WORD = re.compile(r"\w{5,}")


class Prose:
    def __init__(self) -> None:
        self._chance, self._numbers = random.Random(0), np.random.default_rng(0)
        sample = tomllib.loads(files("r4_cli.demo").joinpath("sample.toml").read_text("utf-8"))
        texts = (each["text"] for feed in sample["feeds"] if feed["language"] == "en" for each in feed["articles"])
        self._sentences = [_LONGER_WORD.sub("{}", line) for text in texts for line in re.split(r"(?<=\.)\s", text)]
        syllables = [first + second for first in "bcdfghklmnprstvw" for second in ("a", "e", "i", "o", "u", "an", "er")]
        spelled = ("".join(self._chance.choices(syllables, k=self._chance.randint(2, 4))) for _ in range(_VOCABULARY))
        self.words = np.array(list(spelled), object)
        """The commonest first."""
        self._characters = np.array([chr(0x4E00 + number) for number in range(_CHARACTERS)], object)

    def english(self) -> tuple[str, str]:
        """A title and a text."""
        sentences = self._chance.choices(self._sentences, k=1 + int(self._chance.lognormvariate(3.3, 0.8)))
        form = "\n".join(" ".join(sentences[start : start + 4]) for start in range(0, len(sentences), 4))
        drawn = self._drawn(self.words, form.count("{}") + 6, 30)
        return "{} {} of the {} {} in {} {}".format(*drawn[-6:]).capitalize(), form.format(*drawn)

    def chinese(self) -> tuple[str, str]:
        text = "".join(self._drawn(self._characters, 40 + int(self._chance.lognormvariate(6.7, 0.8)), 2))
        return text[:18], "，".join(text[start : start + 12] for start in range(18, len(text), 12))

    def _drawn(self, choices: np.ndarray, count: int, offset: int) -> list[str]:
        """The chance of the nth is in proportion to 1 / (n + offset)."""
        ranks = offset * (1 + len(choices) / offset) ** self._numbers.random(count) - offset
        return list(choices[ranks.astype(int)])
