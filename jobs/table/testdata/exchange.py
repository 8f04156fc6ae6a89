"""Check the tables that Go wrote in a folder, and write some there for Go to check."""

import os
import sys
from datetime import date
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq


def check() -> None:
    want: dict[str, list[Any]] = {
        "n": [-5, 9007199254740993],
        "id": ["007", "8"],
        "=é'": ["=1+1", 'a,"ü"\n'],
        "x": [0.1, float("nan")],
        "ok": [True, False],
        "gaps": [3, None],
        "n_2": [0.5, 1.1],
        "more": ["[1]", None],
    }
    got = pq.read_table("results.parquet").to_pydict()
    assert repr(got) == repr(want), got
    array = np.load("results.npy")
    got = {name: array[name].tolist() for name in array.dtype.names}
    want |= {"gaps": [3.0, float("nan")], "more": ["[1]", ""]}
    assert repr(got) == repr(want), got
    assert len(np.load("empty.npy")) == len(pq.read_table("empty.parquet")) == 0


def write() -> None:
    clean: dict[str, Any] = {
        "site": np.array(["Bé", "A", "Bé"]),
        "x": np.array([1.5, -2.25, 0.125], dtype="f4"),
        "y": np.array([1200.25, 3, 15000]),
    }
    objects = np.array([None, 1, "a"])
    np.savez("plain.npz", **clean, short=[1], scalar=3, objects=objects)
    np.savez_compressed("packed.npz", **(clean | {"y": clean["y"].astype(">f8")}))
    table = pa.table(clean | {"lists": [[1], [], [2, 3]]})
    pq.write_table(table, "snappy.parquet")
    pq.write_table(table, "zstd.parquet", compression="zstd", row_group_size=2)
    matrix = np.array([[1, 2], [3, 4]])
    np.savez(
        "types.npz",
        i=np.array([-3, 4], "i2"),
        u=np.array([200, 1], "u1"),
        b=[True, False],
        h=np.array([0.5, np.nan], "f2"),
        C=matrix,
        F=np.asfortranarray(matrix),
    )
    types = {
        "i": pa.array([-3, None], pa.int8()),
        "u": pa.array([4_000_000_000, 1], pa.uint32()),
        "d": [Decimal("-1.25"), Decimal(3)],
        "h": np.array([0.5, 1], "f2"),
        "day": [date(2020, 1, 2), date(2020, 1, 3)],
        "time": np.array(["2020-01-02T03:04:05", "NaT"], "datetime64[ms]"),
    }
    pq.write_table(pa.table(types), "types.parquet")


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    check()
    write()
