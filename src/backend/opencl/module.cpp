#include "backend/opencl/module.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "backend/opencl/first_launches.hpp"
#include "backend/opencl/memory.hpp"
#include "backend/opencl/parameters.hpp"
#include "backend/opencl/program.hpp"

namespace gpukit::backend::opencl {
namespace {

// Of at most 8 bytes. The usual sizes are copied inline: reading what memcpy has just written in
// pieces stalls the processor.
std::uint64_t bits_of(const void* value, std::size_t size) {
  const auto read = [&](auto number, std::size_t bytes) -> std::uint64_t {
    std::memcpy(&number, value, bytes);
    return number;
  };
  if (size == 4) return read(std::uint32_t{}, 4);
  if (size == 8) return read(std::uint64_t{}, 8);
  return read(std::uint64_t{}, size);
}

// A cl_kernel holds its arguments from one launch to the next. So a launch takes a lock, and sets
// only those that have changed.
class ClFunction final : public Function {
 public:
  ClFunction(const ClDevice& device, KernelRef kernel, const compile::Kernel& described)
      : device_(device), kernel_(std::move(kernel)), held_(described.parameters.size()) {
    constexpr std::uint32_t array_alignment = 16;
    const std::uint32_t limit = device.info().max_shared_bytes;
    const auto fixed = static_cast<std::uint32_t>(get<cl_ulong>(CL_KERNEL_LOCAL_MEM_SIZE));
    const std::uint32_t padded = (fixed + array_alignment - 1) / array_alignment * array_alignment;
    info_.parameters = described.parameters;
    info_.max_threads_per_block =
        static_cast<std::uint32_t>(get<std::size_t>(CL_KERNEL_WORK_GROUP_SIZE));
    info_.static_shared_bytes = fixed;
    info_.max_dynamic_shared_bytes = limit - std::min(limit, padded);
    std::ranges::copy(get<Sizes>(CL_KERNEL_COMPILE_WORK_GROUP_SIZE), info_.required_block.begin());
    has_opaque_ = std::ranges::any_of(info_.parameters, is_opaque);
  }

  [[nodiscard]] const FunctionInfo& info() const override { return info_; }

  // OpenCL does not tell occupancy; this fills the compute units of current GPUs.
  Shape suggest_shape(std::uint32_t /*shared_bytes*/) override {
    const auto [x, y, z] = info_.required_block;
    const auto threads = x != 0 ? x * y * z : std::min(256U, info_.max_threads_per_block);
    return {threads, 8 * device_.info().multiprocessors};
  }

  std::int64_t attribute(std::int32_t attribute) override {
    return query_number("cl_kernel_work_group_info", attribute, cl().GetKernelWorkGroupInfo,
                        kernel_.get(), device_.id);
  }

  [[nodiscard]] void* native() const override {
    shared_ = true;
    return kernel_.get();
  }

  [[gnu::hot]] void enqueue(cl_command_queue queue, const Launch& launch) {
    if (has_opaque_) refuse_opaque();
    if (launch.shared_bytes != 0 || launch.native_attribute_count != 0) check_extras(launch);
    Sizes block;
    Sizes threads;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      block[axis] = launch.block[axis];
      threads[axis] = block[axis] * launch.grid[axis];
    }
    const cl_uint axes = threads[2] > 1 ? 3 : threads[1] > 1 ? 2 : 1;
    std::vector<BufferRef> sub_buffers;  // the driver holds them once the launch is queued
    const std::scoped_lock lock{mutex_};
    if (shared_.load(std::memory_order_relaxed)) std::ranges::fill(held_, Held{});
    for (cl_uint i = 0; i < held_.size(); ++i) {
      const Argument& argument = launch.arguments[i];
      switch (argument.kind) {
        case Argument::Kind::value: set_value(i, launch.values[i], argument.size); break;
        case Argument::Kind::memory: set_memory(i, argument, sub_buffers); break;
        case Argument::Kind::shared: set_shared(i, argument.size); break;
      }
    }
    cl_event event = nullptr;
    const cl_int code =
        cl().EnqueueNDRangeKernel(queue, kernel_.get(), axes, nullptr, threads.data(), block.data(),
                                  0, nullptr, is_new_shape(block, threads) ? &event : nullptr);
    if (code != CL_SUCCESS) throw error_of(code, "launch");
    if (event != nullptr) hold_exit_for(EventRef{event});
  }

 private:
  using Sizes = std::array<std::size_t, 3>;

  // What the kernel holds for a parameter. Nothing is known of it while `size` is 0.
  struct Held {
    Argument::Kind kind = Argument::Kind::value;
    std::uint64_t size = 0;
    std::uint64_t bits = 0;  // of a value, or the serial of some memory

    bool operator==(const Held&) const = default;
  };

  template <class T>
  [[nodiscard]] T get(cl_kernel_work_group_info what) const {
    return query<T>(cl().GetKernelWorkGroupInfo, kernel_.get(), device_.id, what);
  }

  // Code is specialised for the block, and for the magnitude of the grid.
  bool is_new_shape(const Sizes& block, const Sizes& threads) {
    const std::uint64_t magnitude = std::bit_width(threads[0] | threads[1] | threads[2]);
    const std::uint64_t shape = block[0] << 48 | block[1] << 32 | block[2] << 16 | magnitude;
    return std::exchange(last_shape_, shape) != shape && shapes_.insert(shape).second;
  }

  void set(cl_uint index, std::size_t size, const void* value, const Held& wanted) {
    if (wanted.size != 0 && held_[index] == wanted) return;
    held_[index] = {};
    const cl_int code = cl().SetKernelArg(kernel_.get(), index, size, value);
    if (code != CL_SUCCESS) throw error_of(code, "set " + label(index));
    held_[index] = wanted;
  }

  void set_buffer(cl_uint index, cl_mem buffer, const Held& wanted) {
    set(index, sizeof(void*), &buffer, wanted);
  }

  void set_value(cl_uint index, const void* value, std::size_t size) {
    Held wanted;
    if (size <= sizeof wanted.bits) wanted = {Argument::Kind::value, size, bits_of(value, size)};
    // The driver would follow them as a cl_mem.
    if (wanted.bits != 0 && info_.parameters[index].kind == GPUKIT_PARAMETER_POINTER) {
      refuse(index, GPUKIT_ERROR_INVALID_ARGUMENT, "is bytes, but the kernel takes a buffer");
    }
    set(index, size, value, wanted);
  }

  void set_shared(cl_uint index, std::size_t size) {
    const gpukit_parameter_kind kind = info_.parameters[index].kind;
    if (kind != GPUKIT_PARAMETER_SHARED && kind != GPUKIT_PARAMETER_UNKNOWN) {
      refuse(index, GPUKIT_ERROR_INVALID_ARGUMENT,
             "is a shared array, but the parameter is not a __local (GPUKIT_SHARED) pointer");
    }
    size = std::max<std::size_t>(size, 1);  // OpenCL has no empty one
    set(index, size, nullptr, {Argument::Kind::shared, size, 0});
  }

  void set_memory(cl_uint index, const Argument& argument, std::vector<BufferRef>& sub_buffers) {
    const compile::Parameter& parameter = info_.parameters[index];
    if (parameter.kind == GPUKIT_PARAMETER_STRUCT) {
      refuse(index, GPUKIT_ERROR_INVALID_ARGUMENT,
             "is a pointer, but the kernel takes a value of the type " + parameter.type_name);
    }
    const std::uint64_t end = argument.buffer_address + argument.buffer_size;  // as an offset
    if (argument.memory == nullptr || argument.offset == end) {
      return set_buffer(index, nullptr, {Argument::Kind::memory, 1, 0});
    }
    const ClMemory& memory = memory_of(*argument.memory);
    if (memory.host != nullptr) {
      refuse(index, GPUKIT_ERROR_UNSUPPORTED,
             "is pinned memory, which on OpenCL is only for copies; copy it to a device buffer");
    }
    // To use a buffer while another stream uses a part of it is undefined.
    if (argument.offset == 0 && (!argument.is_view || end == memory.size)) {
      return set_buffer(index, memory.handle(), {Argument::Kind::memory, 1, memory.serial()});
    }
    if (argument.offset % device_.alignment != 0) {
      refuse(index, GPUKIT_ERROR_INVALID_ARGUMENT,
             support::format("starts at byte {} of its allocation, but {} needs a multiple of {}; "
                             "pass the whole buffer and an index",
                             argument.offset, device_.info().target, device_.alignment));
    }
    set_buffer(index, sub_buffers.emplace_back(memory.part(argument.offset, end)).get(), {});
  }

  static void check_extras(const Launch& launch) {
    if (launch.native_attribute_count != 0) unsupported("native launch attributes");
    if (std::ranges::count(launch.arguments, Argument::Kind::shared, &Argument::kind) == 0) {
      unsupported("dynamic shared memory as a size; pass a shared array for a __local parameter");
    }
  }

  [[nodiscard]] std::string label(cl_uint index) const {
    return support::format("argument {} of {}", index + 1, held_.size());
  }

  [[noreturn, gnu::cold]] void refuse(cl_uint index, gpukit_status status,
                                      std::string_view problem) const {
    support::fail(status, "{} {}", label(index), problem);
  }

  [[noreturn, gnu::cold]] void refuse_opaque() const {
    const auto found = std::ranges::find_if(info_.parameters, is_opaque);
    refuse(static_cast<cl_uint>(found - info_.parameters.begin()), GPUKIT_ERROR_UNSUPPORTED,
           support::format("has the type {}, but gpukit passes no images, samplers, pipes or "
                           "queues; launch the kernel through its native handle",
                           found->type_name));
  }

  const ClDevice& device_;
  KernelRef kernel_;
  FunctionInfo info_;
  bool has_opaque_ = false;
  mutable std::atomic<bool> shared_ = false;  // others may set arguments too
  std::mutex mutex_;
  std::vector<Held> held_;
  std::uint64_t last_shape_ = 0;
  std::set<std::uint64_t> shapes_;
};

ProgramRef load_binary(const Session& session, const std::string& binary) {
  const ClDevice& device = session.device;
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.c_str());
  const std::size_t size = binary.size();
  Built built{};
  ProgramRef program{cl().CreateProgramWithBinary(session.context.get(), 1, &device.id, &size,
                                                  &bytes, nullptr, &built.code)};
  if (built.code == CL_SUCCESS) built = build_program(program, device, "");
  if (built.code == CL_SUCCESS) return program;
  if (built.code == CL_OUT_OF_HOST_MEMORY) throw error_of(built.code, "load a binary");
  throw support::Error{
      GPUKIT_ERROR_INVALID_IMAGE,
      support::format("{} ({}) refuses this binary of {} with {}; compile its source for it{}{}",
                      device.info().target, device.info().name, support::format_bytes(size),
                      name_of(built.code), built.log.empty() ? "" : "\n", built.log),
      built.code};
}

class ClModule final : public Module {
 public:
  ClModule(SharedSession session, compile::Image image)
      : session_(std::move(session)),
        program_(load_binary(*session_, image.bytes)),
        kernels_(image.target.empty() ? list_kernels(program_) : std::move(image.kernels)) {}

  [[nodiscard]] std::span<const compile::Kernel> kernels() const override { return kernels_; }

  std::unique_ptr<Function> function(std::size_t index) override {
    const compile::Kernel& kernel = kernels_.at(index);
    return std::make_unique<ClFunction>(session_->device, create_kernel(program_, kernel.symbol),
                                        kernel);
  }

  [[nodiscard]] void* native() const override { return program_.get(); }

 private:
  SharedSession session_;
  ProgramRef program_;
  std::vector<compile::Kernel> kernels_;
};

}  // namespace

std::unique_ptr<Module> load_module(SharedSession session, const compile::Image& image) {
  return std::make_unique<ClModule>(std::move(session), unpack(image.bytes));
}

[[gnu::hot]] void enqueue_launch(cl_command_queue queue, Function& function, const Launch& launch) {
  static_cast<ClFunction&>(function).enqueue(queue, launch);
}

}  // namespace gpukit::backend::opencl
