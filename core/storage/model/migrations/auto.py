"""Format 1 had two forms of `auto`: a panel of experts for tables, and a mean of small classifiers for graphs."""

from typing import Any

import numpy as np

from imbfw.core.base.arrays import Arrays, Floats

type Json = dict[str, Any]

LEARNT = "method."
RULES = ("majority", "fuzzy", "bayesian")
SCALES = ("standard", "tfidf", "row-sum")


def from_format_1(facts: Json, arrays: Arrays) -> None:
    if facts["method"]["use"] != "auto":
        return
    old = {name.removeprefix(LEARNT): arrays.pop(name) for name in list(arrays) if name.startswith(LEARNT)}
    new, info = _Writer(), facts["info"]
    facts["method"].pop("graph_without")
    # The leaning towards rare classes was a part of the probabilities, and becomes one of the stacker's offsets.
    facts["method"].pop("prior_exponent", None)
    facts["method"]["decision"] = {"use": "most-likely"}
    if "panel" in info:
        ensemble = _table(info.pop("panel"), old, new)
    else:
        for key in ("experts", "hubness", "label_noise"):  # they had no say on a graph
            facts["method"].pop(key, None)
        ensemble = _graph(info, old, new)
        info = {"choice": info["choice"]}
    facts["info"] = info | {"ensemble": ensemble}
    arrays |= {LEARNT + name: array for name, array in new.arrays.items()}


class _Writer:
    def __init__(self) -> None:
        self.arrays: Arrays = {}
        self._names: dict[int, str] = {}

    def __call__(self, learnt: Arrays) -> dict[str, str]:
        """Keeps each array once, and says where."""
        places = {name: self._names.setdefault(id(one), f"{len(self._names)}.{name}") for name, one in learnt.items()}
        self.arrays |= {places[name]: array for name, array in learnt.items()}
        return places


def _table(panel: Json, old: Arrays, keep: _Writer) -> Json:
    members = []
    for one in panel["members"]:
        settings, learnt = {"use": one["use"], **one["settings"]}, {key: old[at] for key, at in one["arrays"].items()}
        if one["use"] == "neighbours":
            ballots = [(RULES.index(rule), bool(reduced), k) for rule, reduced, k in settings.pop("ballots")]
            learnt |= {f"voter.{at}.votes": votes for at, votes in enumerate(learnt.pop("votes"))}
            learnt["searches"] = np.array(ballots)
        elif one["use"] == "linear":
            weight = learnt.pop("coefficients").astype(np.float64)
            learnt |= {"0.weight": weight[None], "0.bias": np.zeros((1, weight.shape[1]))}
        members.append({"settings": settings, "outputs": one["opinions"], "arrays": keep(learnt)})
    stacker = {key: old[f"blend.{key}"] for key in ("weights", "shares", "noise")} | {"mixture": np.array([False])}
    noise, overlap, n_classes = old["blend.strays"].sum(), old["blend.doubt"], len(old["tilt"])
    spread_evenly = max(overlap.item() * noise, min(noise, 0.02))
    stacker |= {"offsets": old["blend.offsets"] + old["tilt"], "overlap": overlap}
    stacker["noise_rates"] = np.full(n_classes, spread_evenly / n_classes)
    representations = [
        {"settings": {"use": kind}, "arrays": keep({key: old[at] for key, at in places.items()})}
        for kind, places in panel["representations"].items()
    ]
    saved = {"members": members, "stacker": keep(stacker), "representations": representations}
    return saved | {"classes": panel["classes"]}


def _graph(info: Json, old: Arrays, keep: _Writer) -> Json:
    n_classes, representations = len(old["factors"]), _GraphRepresentations(info["scale"], old)

    def mean_of(name: str, offsets: Floats) -> Json:
        members = []
        for index, one in enumerate(info[name]):
            kind, prefix = one["candidate"], f"{name}.{index}."
            learnt = {key.removeprefix(prefix): array[None] for key, array in old.items() if key.startswith(prefix)}
            use, source = kind["head"].replace("ridge", "linear"), representations.named(kind["representation"])
            settings = {"use": use, "representation": source, "smoothed": kind["smoothed"]}
            members.append({"settings": settings, "outputs": 1, "arrays": keep(learnt)})
        weights, zeros = np.array([one["weight"] for one in info[name]]), np.zeros(n_classes)
        stacker = {"weights": weights, "shares": weights, "offsets": offsets, "noise_rates": zeros}
        stacker |= {"noise": zeros[:1], "overlap": zeros[:1], "mixture": np.array([True])}
        return {"members": members, "stacker": keep(stacker)}

    saved = mean_of("members", np.log(old["factors"])) | {"classes": n_classes}
    if "teachers" in info:
        saved |= {
            "first_round": mean_of("teachers", np.zeros(n_classes)),
            "known": keep({key: old[f"known.{key}"] for key in ("ids", "labels")}),
        }
    described = [{"settings": settings, "arrays": keep(learnt)} for settings, learnt in representations.met.values()]
    return saved | {"representations": described}


class _GraphRepresentations:
    """Format 1 knew each by a name. Here they become settings, and what each had learnt is gathered in `met`."""

    def __init__(self, scale: str, old: Arrays) -> None:
        self._old, self.met = old, dict[str, tuple[Json, Arrays]]()
        self._scaling = {key: old[key] for key in ("scaling.offset", "scaling.divisor")}
        self._scaling["scale"] = np.array([SCALES.index(scale)])

    def named(self, name: str) -> Json:
        family = name.partition("-")[0]
        use, suffix = ("contrastive", ".contrasted") if family == "contrast" else ("embedding", "")
        source = self._meet(
            {"use": use}, self._scaling | self._learnt({key: key + suffix for key in ("basis", "offset")})
        )
        if name in ("plain", "hops", "context"):
            parts = ["plain", "hops.1", "hops.2"][: 3 if name == "hops" else 1]
            deviations = np.concatenate(list(self._learnt({one: f"{one}.deviation" for one in parts}).values()))
            hops = self._meet({"use": "hops", "source": source, "steps": len(parts) - 1}, {"deviations": deviations})
            return {"use": "neighbour-classes", "source": hops} if name == "context" else hops
        spreads = {"near": (0.3, 4, 0), "two": (0, 2, 0), "linked": (0.15, 8, 10)}
        spread = dict(zip(("restart", "steps", "links"), spreads.get(family, (0.15, 8, 0)), strict=True))
        full = 384 if name.endswith(("full", "steps")) else 128
        narrow = {"contrast-narrow": [(24, 0.5)], "far-white": [(32, 0.5)], "linked-narrow": [(16, 0.5)]}
        for index, (rank, power) in enumerate((narrow | {"near-twice": [(32, 1), (32, 0.75)]}).get(name, [(full, 1)])):
            source = source if family == "own" else {"use": "pagerank", "source": source, **spread}
            learnt = self._learnt({key: f"{name}.{index}.{key}" for key in ("mean", "axes")})
            source = self._meet({"use": "components", "source": source, "rank": rank, "power": power}, learnt)
        return source

    def _learnt(self, names: dict[str, str]) -> Arrays:
        return {key: self._old[f"representations.{was}"] for key, was in names.items()}

    def _meet(self, settings: Json, learnt: Arrays) -> Json:
        return self.met.setdefault(repr(settings), (settings, learnt))[0]
