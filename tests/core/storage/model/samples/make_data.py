"""Writes the small files that the sample models are fitted on. They must stay as they are."""

from pathlib import Path

import numpy as np
import pandas as pd

DATA = Path(__file__).parent / "data"
SIZES = [36, 24, 12]

rng = np.random.default_rng(0)
kinds = rng.permutation(np.repeat([0, 1, 2], SIZES))
labels = np.where(np.arange(len(kinds)) % 4, kinds, -1)


def signal(width):
    return np.arange(width) % 3 == kinds[:, None]


def edges(same, other):
    odds = np.where(kinds[:, None] == kinds, same, other)
    return np.array(np.nonzero(np.triu(rng.random(odds.shape) < odds, 1)))


def save(name, x, **more):
    np.savez_compressed(DATA / f"{name}.npz", x=x.astype(np.float32).round(2), y=labels, **more)


def write_mixed():
    count = len(kinds)
    frame = pd.DataFrame(
        {
            "id": [f"r{row}" for row in range(count)],
            "size": np.where(rng.random(count) < 0.1, np.nan, rng.normal(3 * kinds, 1).round(2)),
            "price": rng.normal(2000 + 300 * kinds, 200).round(2),
            "zone": rng.choice([10, 20, 30], count),
            "paid": rng.random(count) < 0.3 + 0.2 * kinds,
            "colour": np.array(["red", "blue", "green"])[(kinds + (rng.random(count) < 0.3)) % 3],
            "day": pd.Timestamp("2024-01-05") + pd.to_timedelta(rng.integers(0, 20, count) + 5 * kinds, "D"),
            "kind": np.array(["common", "less", "rare", ""])[labels],
        }
    )
    frame.assign(vector=list(rng.normal(signal(3)).round(2))).to_parquet(DATA / "mixed.parquet")
    frame.to_csv(DATA / "german.csv", sep=";", decimal=",", date_format="%d.%m.%Y", na_rep="-999", index=False)
    frame.drop(columns="id").to_csv(DATA / "headless.csv", header=False, index=False)
    lines = ["@relation mixed", "@attribute size numeric", "@attribute colour {red,blue,green}"]
    lines += ["@attribute kind {common,less,rare}", "@data"]
    cells = frame[["size", "colour", "kind"]].replace("", None).to_csv(header=False, index=False, na_rep="?")
    (DATA / "mixed.arff").write_text("\n".join([*lines, cells]))


def write_tickets():
    words = np.array(["my card was charged twice", "the parcel has not arrived", "please close this account now"])
    texts = [" ".join(rng.permutation(f"{words[kind]} {rng.choice(words)}".split())[:7]) for kind in kinds]
    names, amounts = np.array([f"t{row}" for row in range(len(kinds))]), rng.gamma(2, 10 + 10 * kinds).round(2)
    teams = np.array(["billing", "shipping", "accounts", ""])[labels]
    pd.DataFrame({"id": names, "text": texts, "amount": amounts, "team": teams}).to_csv(
        DATA / "tickets.csv", index=False
    )
    source, target = rng.permuted(edges(0.15, 0.02), axis=0)
    transfers = {"source": names[source], "target": names[target], "amount": amounts[target] * rng.random(len(target))}
    transfers |= {"day": rng.integers(30, size=len(source)), "channel": rng.choice(["web", "branch"], len(source))}
    pd.DataFrame(transfers).round(2).to_csv(DATA / "transfers.csv", index=False)


if __name__ == "__main__":
    save("dense", rng.normal(1.5 * signal(5)) * [1, 10, 100, 1, 0.1])
    save("one-unit", rng.normal(0.8 * signal(24)))
    save("counts", rng.poisson(0.08 + 0.4 * signal(60)))
    save("wide", rng.normal(2 * signal(1002)) * (rng.random((len(kinds), 1002)) < 0.01 + 0.3 * (np.arange(1002) < 12)))
    save("graph-dense", rng.normal(0.7 * signal(6)), edge_index=edges(0.15, 0.02))
    save("graph-counts", rng.poisson(0.08 + 0.15 * signal(40)), edge_index=edges(0.15, 0.02))
    save("graph-weights", rng.poisson(0.08 + 0.4 * signal(40)) * 0.37, edge_index=edges(0.05, 0.05))
    save("graph-noise", rng.normal(size=(len(kinds), 4)), edge_index=edges(0.01, 0.25))
    write_mixed()
    write_tickets()
