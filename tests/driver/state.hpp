// The test driver's objects. One lock guards them all, except what is atomic for the fast path.
#pragma once

#include <cuda.h>
#include <cudaTypedefs.h>

#include <array>
#include <atomic>
#include <condition_variable>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <set>
#include <thread>

#include "control.hpp"

namespace test::driver {

constexpr int most_shared_bytes = 227 << 10;

struct Context;

// Its address is its handle. It is never deleted, so that a dead handle is always recognised.
struct Object {
  virtual ~Object() = default;

  const char* kind = "";  // for Control::live(); "" is not counted
  Context* context = nullptr;
  std::atomic<bool> alive = true;
};

struct Stream;

struct Context : Object {
  int device = 0;
  int retains = 0;  // of a primary context
  std::atomic<CUresult> fault = CUDA_SUCCESS;
  Stream* legacy = nullptr;
  std::set<Context*> peers;
  Context* parent = nullptr;  // of a green context
  std::map<CUlimit, std::size_t> limits{{CU_LIMIT_STACK_SIZE, 1024},
                                        {CU_LIMIT_MALLOC_HEAP_SIZE, 8 << 20},
                                        {CU_LIMIT_PRINTF_FIFO_SIZE, 1 << 20}};
};

struct Pool : Object {
  int device = 0;
  cuuint64_t used = 0;
  cuuint64_t reserved = 0;
  cuuint64_t threshold = 0;
  std::set<int> open_to;  // other devices
};

struct Memory : Object {
  enum class Type { device, managed, pinned, registered, global, mapped };

  Type type = Type::device;
  int device = 0;
  CUdeviceptr start = 0;
  std::size_t size = 0;
  Pool* pool = nullptr;
  std::set<int> open_to;  // devices, if it is mapped
};

struct Array : Object {
  CUDA_ARRAY3D_DESCRIPTOR description{};
  std::size_t row_bytes = 0;
  std::vector<char> bytes;
};

struct Function : Object {
  std::string symbol;
  std::vector<std::size_t> parameter_sizes;
  bool grid_counts_clusters = false;
  std::atomic<int> max_dynamic_shared = 48 << 10;
  std::map<std::string, void*> globals;
  std::map<int, int> attributes;  // the other ones that were set
};

// A step of a stream's work.
struct Work {
  std::vector<const Object*> uses;  // which must still be alive when it runs
  std::function<bool()> run;        // left out after a fault; false if it is still running
};

struct Node;
struct Graph;

struct NodeData {
  CUgraphNodeType type{};
  std::vector<Node*> after{};
  Work work{};
  CUDA_KERNEL_NODE_PARAMS launch{};
  std::string arguments{};  // of a launch that was added by hand, each aligned to 8 bytes
  bool device_updatable = false;
  CUevent event = nullptr;  // that it records
  Graph* body = nullptr;    // of a conditional, as are the next two
  const unsigned* condition = nullptr;
  bool loops = false;
};

struct Node : Object, NodeData {
  Graph* graph = nullptr;
  const Node* original = nullptr;  // of a copy
};

struct UserObject : Object {
  std::function<void()> destroy;
  unsigned references = 0;
};

struct Graph : Object {
  std::vector<Node*> nodes;
  std::vector<UserObject*> held;  // once for each reference
  std::list<unsigned> conditions;
};

struct Capture {
  cuuint64_t id = 0;
  Stream* origin = nullptr;
  Graph* graph = nullptr;
  CUstreamCaptureMode mode{};
  std::thread::id thread;
  std::set<Stream*> streams;
  bool spoilt = false;
};

struct Stream : Object {
  int priority = 0;
  // Each is tried until it returns true.
  std::list<std::function<bool()>> pending;
  std::uint64_t queued = 0;
  std::uint64_t finished = 0;
  std::uint64_t releases = 0;
  std::shared_ptr<Capture> capture;
  std::vector<Node*> last_nodes;
  std::atomic<bool> plain = true;  // nothing is pending or being captured
};

struct Device {
  Context* primary = nullptr;
  std::uint64_t used_bytes = 0;
  CUresult fault = CUDA_SUCCESS;
};

struct State {
  std::mutex mutex;
  std::condition_variable_any progress;
  Settings settings;
  bool started = false;
  std::vector<Device> devices;
  std::map<const void*, Object*> objects;  // the dead ones too
  std::map<CUdeviceptr, Memory*> memory;   // the live, by start
  std::set<Stream*> busy_streams;
  std::set<std::shared_ptr<Capture>> captures;
  bool holds_kernels = false;
  int waiting = 0;
  std::map<std::string, KernelBody> kernels;
  std::vector<std::string> misuses;
};

State& state();

struct Thread {
  std::array<Context*, 32> stack;
  std::size_t depth;
  CUstreamCaptureMode capture_mode;
  bool in_callback;
  const char* function;  // that it is in
};

[[gnu::tls_model("initial-exec")]] extern constinit thread_local Thread this_thread;

inline Context* top() {
  return this_thread.depth != 0 ? this_thread.stack[this_thread.depth - 1] : nullptr;
}

// Whether every call must take the checked path.
extern constinit std::atomic<bool> watching;
void update_watching();

// Ends the call with an error that a correct program can meet.
[[noreturn]] void refuse(CUresult error);
void refuse_unless(bool condition, CUresult error = CUDA_ERROR_INVALID_VALUE);
// The same for one that it cannot, which is noted.
[[noreturn]] void misuse(CUresult error, const std::string& what);
void note_misuse(const std::string& what);

template <class T>
T& create(const char* kind, Context* context) {
  auto* object = new T;
  object->kind = kind;
  object->context = context;
  state().objects[object] = object;
  return *object;
}

template <class T>
T& get(const void* handle) {
  const auto found = state().objects.find(handle);
  auto* object = found != state().objects.end() ? dynamic_cast<T*>(found->second) : nullptr;
  if (object == nullptr) misuse(CUDA_ERROR_INVALID_HANDLE, "not a handle of that kind");
  if (!object->alive) misuse(CUDA_ERROR_INVALID_HANDLE, std::string("a dead ") + object->kind);
  return *object;
}

template <class Handle>
void output(Handle* handle, Object& object) {
  *handle = reinterpret_cast<Handle>(&object);
}

// contexts.cpp
Device& device_at(CUdevice ordinal);
Context& current_even_if_faulted();
Context& current();
void check_fault(const Context& context);

// memory.cpp
Memory& add_memory(Memory::Type type, void* start, std::size_t size, Context* context, int device);
void take_from_device(int device, std::uint64_t size);
Memory& allocate(Memory::Type type, std::size_t size, Context& context);
void release(Memory& memory);
Memory* memory_at(CUdeviceptr address);
Work copy_work(const CUDA_MEMCPY3D& copy);
Work fill_work(const CUDA_MEMSET_NODE_PARAMS& fill);

// streams.cpp
Stream& stream_even_if_faulted(CUstream handle);
Stream& stream_of(CUstream handle);
void enqueue(Stream& stream, std::function<bool()> step);
// Queues the work, or adds it to the stream's capture and returns its node.
Node* submit(Stream& stream, CUgraphNodeType type, Work work);
void record_event(CUevent handle, Stream& stream);
void hold(Stream& stream);
void advance();
void wait_for(Stream& stream);
void wait_until_idle(const Context& context);
void call_on_driver_thread(std::function<void()> function);

// graphs.cpp
std::vector<UserObject*> share(const std::vector<UserObject*>& objects);
void drop_all(const std::vector<UserObject*>& objects);
void refuse_if_capturing(Stream& stream);
// For calls that spoil a capture unless it, or the thread, is in relaxed mode.
void refuse_if_unsafe();
[[noreturn]] void spoil(Capture& capture, CUresult error, const char* what);
void join_capture(Stream& stream, const std::shared_ptr<Capture>& capture,
                  const std::vector<Node*>& after);
void discard_capture(Stream& stream);

// modules.cpp
Work kernel_work(const CUDA_KERNEL_NODE_PARAMS& launch, const Context& context);

// calls.cpp: logging, injection and locking around `body`.
CUresult call(const char* name, const std::function<void()>& body);
bool add_function(const char* name, int version, void* address) noexcept;
void* checked_function(const char* name);

// fast_path.cpp: a quicker front for the function of that name, or null.
void* fast_function(const std::string& name);

template <auto body, const char* name, class... Args>
CUresult entry(Args... args) {
  return call(name, [&] { body(args...); });
}

}  // namespace test::driver

// Defines cuNAME at one version, whose parameters the compiler checks against NVIDIA's.
#define DRIVER_FUNCTION(name, version, ...)                                                        \
  void name(__VA_ARGS__);                                                                          \
  constexpr char name##_text[] = "cu" #name;                                                       \
  const bool name##_added =                                                                        \
      add_function(name##_text, version,                                                           \
                   reinterpret_cast<void*>(PFN_cu##name##_v##version{&entry<name, name##_text>})); \
  void name(__VA_ARGS__)
