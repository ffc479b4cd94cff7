"""One rank of an Open MPI job on the stand-in driver. Every rank compiles the same PTX.

The rank named by the argument finds its module slow to load, and the others wait for it.
"""

import ctypes
import os
import sys

from cuda import PTX, find, launch, load, start, synchronise

mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
world = ctypes.byref(ctypes.c_char.in_dll(mpi, "ompi_mpi_comm_world"))
rank = ctypes.c_int()
assert mpi.MPI_Init(None, None) == 0
assert mpi.MPI_Comm_rank(world, ctypes.byref(rank)) == 0

os.environ["STANDIN_COMPILE_MS"] = "50"
if rank.value == int(sys.argv[1]):
    os.environ["STANDIN_MODULE_MS"] = "1500"

start()
kernel = find(load(PTX), "step")
for _ in range(8):
    launch(kernel)
    assert mpi.MPI_Barrier(world) == 0
    synchronise()
assert mpi.MPI_Finalize() == 0
