// Launches on the first OpenCL device, beside raw calls that set every argument.
#include <gpukit/gpukit.hpp>

#include "backend/opencl/api.hpp"
#include "measure.hpp"

namespace bench {
namespace {

namespace opencl = gpukit::backend::opencl;

constexpr auto source = R"(
__kernel void advance(__global const int* x, __global int* y, int amount, int count) {
  const int i = get_global_id(0);
  if (i < count) y[i] += amount * x[i];
})";

constexpr int batch = 100;
constexpr int count = 64;

void launches() {
  const gpukit::Device device = gpukit::Device::find("opencl");
  const gpukit::Context context{device};
  const gpukit::Stream stream{context};
  const auto kernel = gpukit::Module::compile(context, source).kernel("advance");
  const gpukit::Buffer x{context, std::vector(count, 1)};
  const gpukit::Buffer y{context, std::vector(count, 0)};

  // Objects of its own, since gpukit takes more care with those that it has given out.
  const opencl::Api& cl = opencl::cl();
  const gpukit::Stream raw_stream{context};
  const auto raw_kernel = gpukit::Module::compile(context, source).kernel("advance");
  const gpukit::Buffer raw_x{context, std::vector(count, 1)};
  const gpukit::Buffer raw_y{context, std::vector(count, 0)};
  auto* const queue = static_cast<cl_command_queue>(raw_stream.native());
  auto* const function = static_cast<cl_kernel>(raw_kernel.native());
  const std::uint64_t memory[] = {raw_x.native().memory, raw_y.native().memory};

  // The amount changes with each launch, and a batch adds batch / 2.
  int batches = 0;
  const Trial ours = [&] {
    const double taken = seconds([&] {
      for (int i = 0; i < batch; ++i) {
        stream.launch(kernel, gpukit::grid(1).block(count), x, y, i % 2, count);
      }
    });
    stream.synchronize();
    ++batches;
    return taken;
  };
  bool flushes = false;
  const Trial raw = [&] {
    const std::size_t size = count;
    const double taken = seconds([&] {
      for (int i = 0; i < batch; ++i) {
        const int amount = i % 2;
        cl.SetKernelArg(function, 0, sizeof memory[0], &memory[0]);
        cl.SetKernelArg(function, 1, sizeof memory[1], &memory[1]);
        cl.SetKernelArg(function, 2, sizeof amount, &amount);
        cl.SetKernelArg(function, 3, sizeof count, &count);
        cl.EnqueueNDRangeKernel(queue, function, 1, nullptr, &size, &size, 0, nullptr, nullptr);
        if (flushes) cl.Flush(queue);
      }
    });
    cl.Finish(queue);
    return taken;
  };
  const auto measure = [&](const char* work, const char* against) {
    const Comparison result = compare(300, ours, raw);
    const std::vector expected(count, batches * batch / 2);
    verify(y.read() == expected && raw_y.read() == expected, work);
    report(work, against, "us", 1e6 / batch, result);
  };
  measure("OpenCL: launch from C++", "clSetKernelArg and clEnqueueNDRangeKernel");
  flushes = true;  // the simple way to be sure that the work starts
  measure("OpenCL: launch from C++, beside flushes", "the same and clFlush");
}

}  // namespace
}  // namespace bench

int main() {
  return bench::run([] {
    if (gpukit::Device::count(GPUKIT_BACKEND_OPENCL) != 0) return bench::launches();
    std::puts(R"({"skipped": "opencl, for lack of an OpenCL device"})");
  });
}
