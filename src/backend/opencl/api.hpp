// The functions of the OpenCL loader, their errors, and references to their objects.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "support/error.hpp"
#include "support/process.hpp"

// clang-format off
#define GPUKIT_OPENCL_FUNCTIONS(X) \
  X(GetPlatformIDs) X(GetPlatformInfo) X(GetDeviceIDs) X(GetDeviceInfo) \
  X(CreateContext) X(GetContextInfo) X(RetainContext) X(ReleaseContext) \
  X(CreateCommandQueue) X(GetCommandQueueInfo) X(RetainCommandQueue) X(ReleaseCommandQueue) \
  X(CreateBuffer) X(CreateSubBuffer) X(GetMemObjectInfo) X(RetainMemObject) X(ReleaseMemObject) \
  X(CreateProgramWithSource) X(CreateProgramWithBinary) X(BuildProgram) X(GetProgramInfo) \
  X(GetProgramBuildInfo) X(ReleaseProgram) \
  X(CreateKernel) X(GetKernelInfo) X(GetKernelArgInfo) X(GetKernelWorkGroupInfo) X(SetKernelArg) \
  X(ReleaseKernel) \
  X(GetEventInfo) X(GetEventProfilingInfo) X(SetEventCallback) X(WaitForEvents) X(RetainEvent) \
  X(ReleaseEvent) \
  X(EnqueueNDRangeKernel) X(EnqueueFillBuffer) X(EnqueueCopyBuffer) X(EnqueueCopyBufferRect) \
  X(EnqueueReadBuffer) X(EnqueueReadBufferRect) X(EnqueueWriteBuffer) X(EnqueueWriteBufferRect) \
  X(EnqueueMapBuffer) X(EnqueueUnmapMemObject) X(EnqueueMigrateMemObjects) \
  X(EnqueueMarkerWithWaitList) X(EnqueueBarrierWithWaitList) X(Flush) X(Finish)
// clang-format on

namespace gpukit::backend::opencl {

struct Api {
#define GPUKIT_MEMBER(name) decltype(&::cl##name) name = nullptr;  // NOLINT(*-macro-parentheses)
  GPUKIT_OPENCL_FUNCTIONS(GPUKIT_MEMBER)
#undef GPUKIT_MEMBER
  std::string path;
};

// Opens the loader on first use. Throws "unavailable".
const Api& cl();

// "CL_INVALID_VALUE", or "OpenCL error -77".
std::string name_of(cl_int code);

// "cannot `action`: ...", with the status that fits the code.
support::Error error_of(cl_int code, std::string_view action);

inline void check(cl_int code, const char* action) {
  if (code != CL_SUCCESS) [[unlikely]] {
    throw error_of(code, action);
  }
}

// One reference to an OpenCL object.
template <class Handle, auto Release, auto Retain = nullptr>
class Reference {
 public:
  Reference() = default;
  explicit Reference(Handle adopted) : handle_(adopted) {}
  Reference(const Reference& other) : Reference(retain(other.handle_)) {}
  Reference(Reference&& other) noexcept : handle_(std::exchange(other.handle_, nullptr)) {}
  Reference& operator=(Reference other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Reference() {
    if (handle_ != nullptr && !support::process_has_ended()) (cl().*Release)(handle_);
  }

  static Reference retain(Handle handle) {
    if (handle != nullptr) check((cl().*Retain)(handle), "hold an OpenCL object");
    return Reference{handle};
  }

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] Handle get() const { return handle_; }

 private:
  Handle handle_ = nullptr;
};

using ContextRef = Reference<cl_context, &Api::ReleaseContext, &Api::RetainContext>;
using QueueRef = Reference<cl_command_queue, &Api::ReleaseCommandQueue, &Api::RetainCommandQueue>;
using BufferRef = Reference<cl_mem, &Api::ReleaseMemObject, &Api::RetainMemObject>;
using EventRef = Reference<cl_event, &Api::ReleaseEvent, &Api::RetainEvent>;
using ProgramRef = Reference<cl_program, &Api::ReleaseProgram>;
using KernelRef = Reference<cl_kernel, &Api::ReleaseKernel>;

// Calls a function whose last parameter takes the error code.
template <class Create, class... Args>
auto create(const char* action, Create function, Args... args) {
  cl_int code = CL_SUCCESS;
  const auto made = function(args..., &code);
  check(code, action);
  return made;
}

// The headers' constants are ints, though the functions take them unsigned.
inline cl_uint as_key(int constant) {
  return static_cast<cl_uint>(constant);
}
template <class Key>
Key as_key(Key other) {
  return other;
}

// These call a clGet...Info function, and give zero or nothing where it fails.
// NOLINTBEGIN(bugprone-sizeof-expression): handles are pointers
template <class T, class Get, class... Keys>
T query(Get get, Keys... keys) {
  T value{};
  return get(as_key(keys)..., sizeof(T), &value, nullptr) == CL_SUCCESS ? value : T{};
}

template <class T, class Get, class... Keys>
std::vector<T> query_list(Get get, Keys... keys) {
  std::size_t size = 0;
  if (get(as_key(keys)..., 0, nullptr, &size) != CL_SUCCESS || size < sizeof(T)) return {};
  std::vector<T> list(size / sizeof(T));
  if (get(as_key(keys)..., list.size() * sizeof(T), list.data(), nullptr) != CL_SUCCESS) return {};
  return list;
}
// NOLINTEND(bugprone-sizeof-expression)

template <class Get, class... Keys>
std::string query_text(Get get, Keys... keys) {
  std::vector<char> letters = query_list<char>(get, keys...);
  letters.push_back('\0');
  std::string text{letters.data()};
  text.resize(text.find_last_not_of(" \n") + 1);
  return text;
}

// For the user's own queries. `kind` is the name of the attribute's type.
template <class Get, class... Objects>
std::int64_t query_number(const char* kind, std::int32_t attribute, Get get, Objects... objects) {
  std::int64_t value = 0;
  std::size_t size = 0;
  const cl_int code = get(objects..., static_cast<cl_uint>(attribute), sizeof value, &value, &size);
  if (code != CL_SUCCESS || (size != 4 && size != 8)) {
    throw support::Error{
        GPUKIT_ERROR_INVALID_ARGUMENT,
        support::format("{} is not a numeric {} that this driver knows", attribute, kind), code};
  }
  return value;
}

}  // namespace gpukit::backend::opencl
