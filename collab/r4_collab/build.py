"""One build's models, opened as they are asked for."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import Self, TypeVar

import numpy as np

from r4_collab.dataset import Dataset
from r4_collab.descriptions import Descriptions
from r4_collab.model import LIVE_MODELS, PREFERENCE
from r4_collab.models import module_of
from r4_collab.models.base import ScoringModel
from r4_collab.models.blend import Blend
from r4_collab.models.blend_features import Sources
from r4_collab.models.content import Content
from r4_collab.models.first_blend import FirstBlend
from r4_collab.models.latest import Latest
from r4_collab.models.trending import Trending
from r4_collab.pulse import Pulse
from r4_collab.shelf import Shelf
from r4_collab.verdict import Verdict, read_verdict
from r4_common.errors import R4Error

_Kind = TypeVar("_Kind", bound=ScoringModel)
_NOWHERE = Path("/dev/null/no-build")


class NoBuildError(R4Error):
    def __init__(self) -> None:
        super().__init__("No models are built yet. Run `r4 collab import LOG`, then `r4 collab build`.")


class Build:
    def __init__(self, folder: Path, data: Dataset | None = None, whole: Path | None = None) -> None:
        """A trial on part of the log gives its `data`, and takes the descriptions from the `whole` build."""
        self.folder, self._whole, self.is_built = folder, whole or folder, folder != _NOWHERE
        self.data = Dataset.load(folder / "events") if data is None else data
        self._offerable_by_events = self.data.catalog.offerable.copy()
        self._built = {name for name in PREFERENCE if (folder / name).exists()}
        self._models: dict[str, ScoringModel] = {}

    @classmethod
    def nothing(cls) -> Self:
        """Before the first build, the live models answer."""
        return cls(_NOWHERE, Dataset.empty())

    @cached_property
    def pulse(self) -> Pulse:
        return Pulse.load(saved) if (saved := self.folder / "pulse").exists() else Pulse.of(self.data)

    @cached_property
    def shelf(self) -> Shelf:
        return Shelf(self.data.catalog, self.pulse, self._whole / "shelf" if self.is_built else None)

    @cached_property
    def content(self) -> Content:
        return Content(self.data.catalog, self._whole / "content", self.shelf.numbers)

    @cached_property
    def verdict(self) -> Verdict:
        by_preference = max(self._built, key=PREFERENCE.__getitem__, default="trending")
        return (self.is_built and read_verdict(self.folder)) or Verdict(by_preference, {}, 0)

    @property
    def model_of_neighbours(self) -> str:
        """A model that serves the best lists, such as `trending`, may know nothing of neighbours."""
        return max(self._built - {"popular", "segment"}, key=PREFERENCE.__getitem__, default="content")

    def has(self, name: str) -> bool:
        return name in self._built or name in (*LIVE_MODELS, "content")

    def model(self, name: str) -> ScoringModel:
        if name not in self._models:
            if not self.has(name):
                advice = f"The model {name} is not in the latest build. Run `r4 collab build --models {name}`."
                raise R4Error(advice) if self.is_built else NoBuildError
            self._models[name] = self._open(name)
        return self._models[name]

    def typed(self, kind: type[_Kind]) -> _Kind:
        model = self.model(kind.source)
        assert isinstance(model, kind)
        return model

    def sources(self) -> Sources:
        return Sources(self.model, self.pulse, self.folder / "blend")

    def describe(self, items: Descriptions, changed: Collection[str]) -> None:
        self.content.describe(items, self.shelf.change(items, changed))

    def warm_up(self) -> None:
        """Does now what the first request would."""
        self.data.catalog.find(())
        self.data.offsets.max()
        self.model("content")
        self.model(self.verdict.serves)

    @cached_property
    def not_about_products(self) -> list[str]:
        """Actions such as `search`, whose items are not offered."""
        data, offerable = self.data, self._offerable_by_events
        strays = () if offerable.all() else np.unique(data.actions[~offerable[data.items]])
        return [data.catalog.actions[action] for action in strays]

    def _open(self, name: str) -> ScoringModel:
        catalog = self.data.catalog
        match name.partition(":"):
            case "trending", _, scale:
                return Trending(catalog, self.pulse, scale or self.verdict.trending_scale)
            case "latest", _, _:
                return Latest(catalog, self.pulse)
            case "content", _, _:
                return self.content
            case "blend", _, _:
                is_first_format = "segment" not in self._built
                return (
                    FirstBlend(catalog, self.folder) if is_first_format else Blend(self.sources(), self.folder / name)
                )
        model: ScoringModel = getattr(module_of(name), name.capitalize())(catalog, self.folder / name)
        return model
