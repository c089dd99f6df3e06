"""Sentence embeddings of columns of text, by a sentence-transformers model. None of the model's own code is run."""

import hashlib
import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from imbfw.core.base.arrays import Floats, blocks
from imbfw.core.base.errors import ImbfwError
from imbfw.core.base.files import atomic
from imbfw.core.base.progress import listener
from imbfw.core.data.columns import Column, Embeddings
from imbfw.core.reading.ngrams import LONGEST_TEXT

PROBE = "Twelve late parcels were sent back on Monday, and nobody knows why."
TEXTS_AT_ONCE = 256
FEWEST_CACHED = 500


@dataclass(frozen=True, eq=False)
class Embedder:
    name: str
    """A model's name on the hub, or a folder's absolute path."""
    model: Any
    probe: Floats

    def embed(self, column: Column, cache: bool) -> Column:
        texts = [text[:LONGEST_TEXT] for text in column.categories or ()]
        path = self._cache_path(texts) if cache and len(texts) >= FEWEST_CACHED else None
        vectors = _cached(path, (len(texts), len(self.probe))) if path else None
        if vectors is None:
            vectors = self._vectors(texts, f'Embedding "{column.name}"')
            if path:
                with (
                    suppress(ImbfwError, OSError),
                    atomic(path) as file,
                ):  # a cache that cannot be written only costs time
                    np.save(file, vectors)
        return replace(column, embeddings=Embeddings(self.name, self.probe, vectors))

    def _vectors(self, texts: list[str], title: str) -> Floats:
        vectors = np.empty((len(texts), len(self.probe)), np.float32)
        by_length = np.argsort([len(text) for text in texts], kind="stable")  # so that a batch needs little padding
        with listener().track(title, len(texts)) as advance:
            for some in blocks(len(texts), 1, TEXTS_AT_ONCE):
                vectors[by_length[some]] = _encoded(self.model, [texts[at] for at in by_length[some]])
                advance(some.stop - some.start)
        return vectors

    def _cache_path(self, texts: list[str]) -> Path:
        import pooch

        key = json.dumps([self.name, np.rint(1000 * self.probe).astype(int).tolist(), texts])
        return Path(pooch.os_cache("imbfw")) / "embeddings" / f"{hashlib.sha256(key.encode()).hexdigest()}.npy"


def embedded(columns: Sequence[Column], name: str, *, fitting: bool, download: bool) -> tuple[Column, ...]:
    """The columns, those of text with their embeddings. Only a name that the user gave may be downloaded."""
    if not any(column.kind == "text" for column in columns):
        raise ImbfwError("`embedder` embeds text, and no column was found to hold any. Name one under `text`.")
    embedder = _loaded(name, download)
    return tuple(embedder.embed(column, fitting) if column.kind == "text" else column for column in columns)


@lru_cache(1)
def _loaded(name: str, download: bool) -> Embedder:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ImbfwError(f'the embedder "{name}" needs sentence-transformers. Install "imbfw[text]".') from error
    try:
        model = SentenceTransformer(
            name,
            device="cpu",
            trust_remote_code=False,
            local_files_only=not download,
            # Neither a pickle, nor an attention kernel that the model's configuration names on the hub.
            model_kwargs={"use_safetensors": True, "attn_implementation": "eager"},
        )
        return Embedder(name, model, _encoded(model, [PROBE])[0])
    except Exception as error:  # the library may raise anything at a damaged or missing model
        cause = str(error).strip().partition("\n")[0][:300].rstrip(".")
        if download:
            raise ImbfwError(f'cannot load the embedder "{name}": {cause}.') from error
        raise ImbfwError(
            f'the model needs the embedder "{name}", which cannot be loaded from this machine ({cause}). A model file '
            "alone never starts a download. If you trust that name, or have a copy in a folder, give it as `embedder`."
        ) from error


def _encoded(model: Any, texts: list[str]) -> Floats:
    return model.encode(texts, normalize_embeddings=True, show_progress_bar=False).astype(np.float32)


def _cached(path: Path, shape: tuple[int, int]) -> Floats | None:
    with suppress(OSError, ValueError, EOFError):
        if (vectors := np.load(path)).shape == shape:
            return vectors
    return None
