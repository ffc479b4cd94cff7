import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = "kernel void saxpy(global float *y, float a) { y[get_global_id(0)] += a; }"
saxpy = cl.Program(context, source).build().saxpy

values = np.zeros(1024, np.float32)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, values.nbytes)
cl.enqueue_copy(queue, buffer, values)
for _ in range(7):
    saxpy(queue, values.shape, (64,), buffer, np.float32(1))
cl.enqueue_copy(queue, values, buffer)
print("result:", values.sum())
