"""NumPy arrays in and out through DLPack, on the CPU device."""

import time
import weakref

import numpy as np
from binding import Error, Handle, call, compile_kernel, launch, open_context, upload
from tensors import Exported, from_array

context = open_context("cpu")
stream = Handle("stream", "stream_create", context, None)
twice = compile_kernel(
    context,
    "__global__ void twice(int* x, int n) { if (threadIdx.x < n) x[threadIdx.x] *= 2; }",
    "twice",
)

array = np.arange(24, dtype=np.int32).reshape(4, 6)
rows = array[1:]
alive = weakref.ref(rows)
buffer = from_array(context, rows, "int32")
del rows
launch(stream, twice, 18, buffer, np.int32(18))
call("stream_synchronize", stream)
assert array.ravel().tolist() == [*range(6), *range(12, 48, 2)]
assert alive() is not None
buffer.destroy()
deadline = time.monotonic() + 20
while alive() is not None and time.monotonic() < deadline:
    time.sleep(0.01)
assert alive() is None

for refused, words in [(array.T, "contiguous"), (np.broadcast_to(array, (4, 6)), "read-only")]:
    try:
        from_array(context, refused, "int32")
        raise AssertionError(f"not refused: {words}")
    except Error as error:
        assert words in str(error), error

buffer = upload(context, np.arange(6, dtype=np.int32))
launch(stream, twice, 6, buffer, np.int32(6))
exported = np.from_dlpack(Exported(context, buffer, (2, 3), (1, 0)))
assert exported.dtype == np.int32 and exported.tolist() == [[0, 2, 4], [6, 8, 10]]
exported[0, 0] = 7
assert buffer.read(1)[0] == 7
buffer.destroy()
upload(context, np.zeros(6, dtype=np.int32))
assert exported[1].tolist() == [6, 8, 10]
print("all held")
