"""The stand-in driver for the tests' scripts. ctypes finds its functions with dlsym."""

import ctypes
from ctypes import byref, c_void_p

driver = ctypes.CDLL("libcuda.so.1")
FATBIN = b"\x50\xed\x55\xba\x01\x00\x10\x00\x30" + bytes(55)
PTX = b".version 7.0"


def call(name, *arguments):
    result = getattr(driver, name)(*arguments)
    assert result == 0, (name, result)


def make(name, *arguments):
    """For a function that returns a handle through its first parameter."""
    made = c_void_p()
    call(name, byref(made), *arguments)
    return made


def start(device=0):
    call("cuInit", 0)
    context = make("cuDevicePrimaryCtxRetain", device)
    call("cuCtxSetCurrent", context)
    return context


def load(image=FATBIN):
    return make("cuLibraryLoadData", image, None, None, 0, None, None, 0)


def find(library, name):
    return make("cuLibraryGetKernel", library, name if isinstance(name, bytes) else name.encode())


def try_launch(kernel, grid=1, block=32, stream=None):
    return driver.cuLaunchKernel(kernel, grid, 1, 1, block, 1, 1, 0, stream, None, None)


def launch(kernel, grid=1, block=32, stream=None, times=1):
    for _ in range(times):
        assert try_launch(kernel, grid, block, stream) == 0


def capture(stream, work):
    graph = c_void_p()
    call("cuStreamBeginCapture_v2", stream, 0)
    work()
    call("cuStreamEndCapture", stream, byref(graph))
    return make("cuGraphInstantiateWithFlags", graph, 0)


def synchronise():
    call("cuCtxSynchronize")


def passes(count=8):
    """Starts the device, and yields each pass's number between its launch and its wait."""
    start()
    kernel = find(load(), "loop")
    for number in range(1, count + 1):
        launch(kernel)
        yield number
        synchronise()
