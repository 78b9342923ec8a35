"""Compiles a kernel, awaits it under asyncio, checks the result, and shows an error."""

import asyncio
import sys

import numpy as np
from binding import Error, Handle, compile_kernel, finished, launch, open_context, upload

SOURCE = """
__global__ void saxpy(float a, const float* x, float* y, int n) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}"""


async def main() -> int:
    n = 1 << 20
    context = open_context("auto")
    stream = Handle("stream", "stream_create", context, None)
    saxpy = compile_kernel(context, SOURCE, "saxpy")
    x = upload(context, np.arange(n, dtype=np.float32))
    y = upload(context, np.ones(n, dtype=np.float32))

    launch(stream, saxpy, n, np.float32(2), x, y, np.int32(n))
    await finished(stream)
    wrong = np.count_nonzero(y.read(n) != 2 * np.arange(n) + 1)
    print(f"{wrong} of {n} values are wrong")

    try:
        launch(stream, saxpy, n, np.float64(2), x, y, np.int32(n))
    except Error as error:
        print(f"a mistake on purpose: {error}")
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
