"""The Python side of the library benchmark. Each mode prints one JSON object.

usage: mpirun -n 2 python3 peers.py task_queue PATH TASKS SECONDS sleep|spin
       mpirun -n 2 python3 -m mpi4py.futures peers.py futures
       mpirun -n 2 python3 peers.py bandwidth openmpi|mpich
"""

import ctypes
import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any


def nothing(x: int) -> int:
    return x


def spin(seconds: float) -> None:
    end = time.perf_counter() + seconds
    while time.perf_counter() < end:
        pass


def task_queue(path: str, tasks: str, seconds: str, how: str) -> None:
    """Time SOAP's task_queue.py, less the lines that need the rest of SOAP."""
    from mpi4py import MPI

    lines = Path(path).read_text().splitlines()
    source = "\n".join(line for line in lines if line not in ("task_queue.py", "import shared_array"))
    module: dict[str, Any] = {}
    exec(compile(source, path, "exec"), module)  # noqa: S102 - the peer is the user's own file

    task: Callable[[], object] = partial(nothing, 0)
    if float(seconds) > 0:
        task = partial(time.sleep if how == "sleep" else spin, float(seconds))
    world = MPI.COMM_WORLD
    _, timing = module["execute_tasks"]([task] * int(tasks), (), world, world, MPI.COMM_SELF, return_timing=True)
    if world.rank == 0:
        print(json.dumps({"rate": int(tasks) / timing["elapsed"], "dead": timing["dead_time_fraction"]}))


def futures() -> None:
    """Time mpi4py.futures at several chunk sizes, and report the best."""
    from mpi4py.futures import MPIPoolExecutor

    rates = {}
    with MPIPoolExecutor() as pool:
        for chunk in (100, 1_000, 10_000, 100_000):
            tasks = min(2_000 * chunk, 2_000_000)
            start = time.perf_counter()
            done = len(list(pool.map(nothing, range(tasks), chunksize=chunk)))
            rates[chunk] = done / (time.perf_counter() - start)
    best = max(rates, key=lambda chunk: rates[chunk])
    print(json.dumps({"rate": rates[best], "chunk": best}))


def bandwidth(abi: str) -> None:
    """Time bare MPI_Send and MPI_Recv of 100 MB between buffers that are reused."""
    world: Any
    byte: Any
    if abi == "openmpi":
        mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
        world, byte = (ctypes.byref(ctypes.c_char.in_dll(mpi, n)) for n in ("ompi_mpi_comm_world", "ompi_mpi_byte"))
    else:
        mpi = ctypes.CDLL("libmpich.so.12", ctypes.RTLD_GLOBAL)
        world, byte = 0x44000000, 0x4C00010D
    size, rank, seconds = 100_000_000, ctypes.c_int(), []
    buffer, status = ctypes.create_string_buffer(size), ctypes.create_string_buffer(64)
    ctypes.memset(buffer, 1, size)
    mpi.MPI_Init(None, None)
    mpi.MPI_Comm_rank(world, ctypes.byref(rank))
    for _ in range(11):
        mpi.MPI_Barrier(world)
        start = time.perf_counter()
        if rank.value == 0:
            mpi.MPI_Recv(buffer, size, byte, 1, 0, world, status)
        else:
            mpi.MPI_Send(buffer, size, byte, 0, 0, world)
        seconds.append(time.perf_counter() - start)
    if rank.value == 0:
        print(json.dumps({"rate": size / sorted(seconds)[5]}))
    mpi.MPI_Finalize()


if __name__ == "__main__":
    modes: dict[str, Callable[..., None]] = {"task_queue": task_queue, "futures": futures, "bandwidth": bandwidth}
    modes[sys.argv[1]](*sys.argv[2:])
