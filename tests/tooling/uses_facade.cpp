// Compiled and never run: it instantiates the facade's templates in the ways that users write them.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <driver_types.h>
#include <gpukit/future.hpp>
#include <gpukit/gpukit.hpp>

template class gpukit::Buffer<bool>;
template class gpukit::Buffer<__half2>;

static_assert(gpukit::type_of<__half> == GPUKIT_TYPE_F16);
static_assert(gpukit::type_of<const __nv_bfloat16> == GPUKIT_TYPE_BF16);

enum class Mode : char { fast };
struct alignas(64) Wide {
  int number;
};

// As other libraries wrap their streams and their memory.
struct TheirStream {
  operator cudaStream_t() const;
};
struct TheirView {
  int* data();
  std::size_t size() const;
};

void theirs(const gpukit::Context& context, const gpukit::Buffer<int>& buffer, int* pointer) {
  gpukit::Stream::borrow(context, TheirStream{});
  gpukit::Stream::borrow(context, cudaStreamLegacy);
  buffer.read_into(TheirView{});
  buffer.read_into(gpukit::Span{pointer, 3});
  buffer.write({pointer, 3});
}

void buffers(const gpukit::Context& context, const gpukit::Stream& stream) {
  int array[3] = {};
  std::vector<int> vector(3);
  gpukit::Buffer from_array{context, array};
  const gpukit::Buffer from_list{context, {1, 2, 3}, {GPUKIT_MEMORY_PINNED}};
  const gpukit::Buffer<int> of_size{context, 0};
  from_array = gpukit::Buffer<int>::registered(context, vector);
  from_array.read_into(array);
  stream.write(from_array, vector);
  stream.fill(of_size, stream.read(from_list).back());
  stream.copy(gpukit::pitched(vector), pitched(from_list, {4}), {1, 2});
  gpukit::Module::load(context, "text").global<int>("name").fill(1);
}

bool launches(const gpukit::Stream& stream, const gpukit::Kernel& kernel, float* pointer) {
  constexpr auto shape = gpukit::grid(1).block(2);
  stream.launch(kernel, shape);
  stream.launch(kernel, shape, Mode::fast, Wide{}, nullptr, __half{}, __nv_bfloat162{}, true,
                gpukit::device_pointer(pointer), gpukit::shared<float>(3));
#ifdef MISTAKES
  stream.launch(kernel, shape, pointer);
  gpukit::Stream::borrow(stream.context(), stream.handle());
  gpukit::device_pointer(kernel.handle());
#endif
  gpukit::Stream::borrow(stream.context(), nullptr);
  gpukit::Arguments list;
  list.add(gpukit::template_name<float, Wide>("name", 4U, Mode::fast).size());
  stream.launch(stream.capture([&] { stream.launch_node(kernel, shape, list).update(shape, 1); }));
  gpukit::future_of(stream).get();
  return stream.synchronize_for(std::chrono::seconds(1));
}
