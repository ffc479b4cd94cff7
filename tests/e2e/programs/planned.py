"""A program for plans. It runs the code in STEPS, so a later run can depart from the tuned one
under the same command."""

import ctypes
import os
import sys
import time
from ctypes import byref, c_char_p, c_int, c_uint, c_void_p

from cuda import PTX, call, find, launch, load, make, start, synchronise

PRESERVED = (c_int * 1)(1), (c_void_p * 1)(1), 1


def open_code():
    return ctypes.CDLL(os.environ["DEVICE_CODE"])


def image(name="wrapper"):
    return byref(c_int.in_dll(open_code(), name))


def load_as_runtime(name="wrapper"):
    return make("cuLibraryLoadData", image(name), None, None, 0, *PRESERVED)


def visible_devices():
    """What the driver read when it started, or None if it hasn't."""
    text = c_char_p()
    call("standinVisibleDevices", byref(text))
    return text.value and text.value.decode()


def has_context(device=0):
    active = c_int()
    call("cuDevicePrimaryCtxGetState", device, byref(c_uint()), byref(active))
    return bool(active.value)


def loaded():
    """The numbers of images and kernels."""
    images, kernels = c_int(), c_int()
    call("standinCountLoaded", byref(images), byref(kernels))
    return images.value, kernels.value


def has_worker():
    return len(os.listdir("/proc/self/task")) > 1


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.002)


def in_child(work):
    """Returns its exit status."""
    child = os.fork()
    if child == 0:
        work()
        os._exit(0)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def in_new_program(steps, **settings):
    command = [sys.executable, "-S", __file__]
    os.spawnve(os.P_WAIT, command[0], command, {**os.environ, "STEPS": steps, **settings})


def work(device=0, code=None):
    start(device)
    library = load(code) if code else load_as_runtime()
    kernels = [find(library, name) for name in ("first", "second")]
    for _ in range(6):
        for kernel in kernels:
            launch(kernel)
        synchronise()


def is_filled(variable):
    return os.path.exists(os.environ[variable] + "/code")


def compiled(variable, always=False):
    """PTX, which takes COMPILE_MS to load unless this cache has it."""
    if always or not is_filled(variable):
        os.environ["STANDIN_COMPILE_MS"] = os.environ.get("COMPILE_MS", "60")
        with open(os.environ[variable] + "/code", "w") as code:
            code.write("compiled")
    return PTX


exec(os.environ["STEPS"])
