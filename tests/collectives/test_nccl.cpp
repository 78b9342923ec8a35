// A libnccl.so.2 for tests, over the test driver. Its ranks are threads or processes, and its
// messages are files in a folder that the id names.
//
// It has the real one's habits: a first call waits for its peers on the host, calls that do not
// match wait for ever, an abort in a group frees nothing before the group's end, and freeing waits
// for the device and for graphs. What the real one does not survive ends the process with a
// message.
#include <cudaTypedefs.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <filesystem>
#include <fstream>
#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <thread>

#include "backend/cpu/reduce.hpp"
#include "backend/cuda/nccl/abi.hpp"
#include "driver/control.hpp"

using namespace gpukit::backend::cuda::nccl;
using gpukit::backend::Collective;
namespace fs = std::filesystem;

#define CU(name, version, ...)                                                              \
  require(test::driver::control().cu<PFN_cu##name##_v##version>("cu" #name)(__VA_ARGS__) == \
              CUDA_SUCCESS,                                                                 \
          "cu" #name " failed")

struct ncclComm {
  std::string place;  // the start of its files' paths
  int rank = 0;
  int size = 0;
  int device = 0;
  CUcontext context = nullptr;
  CUfunction kernel = nullptr;
  CUevent order = nullptr;
  CUdeviceptr memory = 0;
  std::atomic<int> alive_lock = -1;  // a file that is locked until it leaves
  std::set<std::string> connections;
  int splits = 0;
  std::atomic<int> unfinished_polls = 0;  // with NCCL_COMM_BLOCKING=0

  std::atomic<bool> aborted = false;
  std::atomic<bool> freed = false;
  std::atomic<bool> lost_peer = false;
  std::atomic<int> calls = 0;
  std::atomic<int> graphs = 0;

  // For its kernels, which run under the driver's lock.
  const void* running = nullptr;
  std::map<std::string, int> message_counts;
};

namespace {

constexpr Result internal_error{3};
constexpr Result remote_error{6};

void require(bool condition, const char* what) {
  if (condition) return;
  std::fprintf(stderr, "the test NCCL was misused: %s\n", what);
  std::abort();
}

std::string variable(const char* name, const char* fallback) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : fallback;
}

void publish(const std::string& path, std::string_view bytes) {
  std::ofstream{path + ".new", std::ios::binary} << bytes;
  fs::rename(path + ".new", path);
}

std::string contents(const std::string& path) {
  std::string bytes(fs::file_size(path), '\0');
  std::ifstream{path, std::ios::binary}.read(bytes.data(), std::ssize(bytes));
  return bytes;
}

std::string file_of(const ncclComm& comm, const std::string& what, int rank) {
  return comm.place + '-' + what + '-' + std::to_string(rank);
}

bool has_left(const ncclComm& comm, int peer) {
  const int file = open(file_of(comm, "alive", peer).c_str(), O_RDONLY | O_CLOEXEC);
  const bool unlocked = flock(file, LOCK_SH | LOCK_NB) == 0;
  close(file);
  return unlocked;
}

// False after an abort of `flagged`.
bool await_file(const std::string& path, const ncclComm& flagged) {
  while (!fs::exists(path) && !flagged.aborted)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  return !flagged.aborted;
}

// One kernel's work. Each operation posts its messages, and then waits for its peers'.
struct Plan {
  struct Awaited {
    int peer;
    std::string path;
    bool to_vanish = false;  // a send ends once it has been received
  };

  static std::string label(const Collective& call) {
    return call.is_pairwise() ? "pair" + std::to_string(call.bytes) : call.describe();
  }

  std::string next_message(const Collective& call, int from, int to) const {
    const std::string route =
        file_of(*comm, (call.is_pairwise() ? "pair-" : "all-") + std::to_string(from), to);
    const bool sends = from == comm->rank && call.kind != Collective::Kind::receive;
    return route + '-' + std::to_string(comm->message_counts[route + (sends ? "s" : "r")]++) + ' ' +
           label(call);
  }

  std::vector<Awaited> post(const Collective& call) const {
    const auto peer = static_cast<int>(call.peer);
    const auto* const input = std::bit_cast<const char*>(call.input);
    if (call.kind == Collective::Kind::receive)
      return {{peer, next_message(call, peer, comm->rank)}};
    if (call.kind == Collective::Kind::send) {
      const std::string path = next_message(call, comm->rank, peer);
      publish(path, {input, call.bytes});
      return {{peer, path, true}};
    }
    std::vector<Awaited> awaited;
    for (int other = 0; other < comm->size; ++other) {
      const std::string path = next_message(call, comm->rank, other);
      const std::size_t part = call.kind == Collective::Kind::reduce_scatter ? other : 0;
      const bool gives = call.kind != Collective::Kind::broadcast || comm->rank == peer;
      publish(path, gives ? std::string_view{input + part * call.bytes, call.bytes} : "");
      awaited.push_back(
          {other, other == comm->rank ? path : next_message(call, other, comm->rank)});
    }
    return awaited;
  }

  bool try_to_finish(const Collective& call, const std::vector<Awaited>& awaited) const {
    for (const Awaited& one : awaited) {
      if (fs::exists(one.path) != one.to_vanish) continue;
      if (has_left(*comm, one.peer) && fs::exists(one.path) == one.to_vanish)
        comm->lost_peer = true;
      return false;
    }
    if (call.kind == Collective::Kind::send) return true;
    std::string all;
    std::vector<const std::byte*> parts;
    for (const Awaited& one : awaited) all += contents(one.path);
    for (const Awaited& one : awaited) fs::remove(one.path);
    for (std::size_t at = 0; at < all.size(); at += call.bytes)
      parts.push_back(reinterpret_cast<const std::byte*>(&all[at]));
    auto* output = std::bit_cast<std::byte*>(call.output);
    if (!call.reduces()) {
      std::memcpy(output, all.data(), all.size());
    } else if (call.kind != Collective::Kind::reduce || static_cast<int>(call.peer) == comm->rank) {
      gpukit::backend::cpu::reduce(gpukit::backend::Arithmetic{call}, parts, {&output, 1});
    }
    return true;
  }

  bool step() {
    require(!comm->freed, "a kernel runs after its communicator was freed");
    if (comm->aborted) return true;
    if (comm->running != nullptr && comm->running != this) return false;
    if (std::exchange(comm->running, this) == nullptr) {
      for (const Collective& call : calls) open.emplace_back(&call, post(call));
    }
    open.remove_if([this](const auto& one) { return try_to_finish(*one.first, one.second); });
    if (open.empty()) comm->running = nullptr;
    return open.empty();
  }

  ncclComm* comm;
  CUstream stream;
  std::vector<Collective> calls{};
  std::list<std::pair<const Collective*, std::vector<Awaited>>> open{};
};

// Nothing is deleted, so that a use after the end is always recognised.
template <class T>
T& keep(T object) {
  static std::mutex mutex;
  static auto& all = *new std::list<T>;
  const std::scoped_lock lock{mutex};
  return all.emplace_back(std::move(object));
}

CUfunction kernel_in(CUcontext context) {
  static std::mutex mutex;
  static auto& kernels = *new std::map<CUcontext, CUfunction>;
  const std::scoped_lock lock{mutex};
  CUfunction& kernel = kernels[context];
  if (kernel != nullptr) return kernel;
  test::driver::control().define_kernel("nccl", [](auto& call) {
    return std::bit_cast<Plan*>(call.template get<std::uintptr_t>(0))->step();
  });
  CUmodule module = nullptr;
  CU(ModuleLoadDataEx, 2010, &module,
     ".version 8.0\n.target sm_80\n.address_size 64\n.visible .entry nccl(.param .u64 plan) { ret; "
     "}",
     0, nullptr, nullptr);
  CU(ModuleGetFunction, 2000, &kernel, module, "nccl");
  return kernel;
}

// As the CUDA runtime's cudaSetDevice, it replaces the thread's context.
ncclComm& new_comm(std::string place, int rank, int size) {
  ncclComm& comm = *keep(std::make_unique<ncclComm>());
  comm.place = std::move(place);
  comm.rank = rank;
  comm.size = size;
  CUcontext current = nullptr;
  CU(CtxGetCurrent, 4000, &current);
  CU(CtxGetDevice, 2000, &comm.device);
  CU(DevicePrimaryCtxRetain, 7000, &comm.context, comm.device);
  require(current == comm.context, "the current context is not the primary one");
  comm.kernel = kernel_in(comm.context);
  CU(EventCreate, 2000, &comm.order, CU_EVENT_DISABLE_TIMING);
  CU(MemAlloc, 3020, &comm.memory, 256);
  comm.alive_lock = open(file_of(comm, "alive", rank).c_str(), O_CREAT | O_RDWR | O_CLOEXEC, 0600);
  require(flock(comm.alive_lock, LOCK_EX) == 0, "the id names no folder");
  return comm;
}

// Waits until all ranks have given their text.
std::optional<std::vector<std::string>> meet(const ncclComm& comm, const std::string& what,
                                             const std::string& text, const ncclComm& flagged) {
  publish(file_of(comm, what, comm.rank), text);
  std::vector<std::string> all;
  for (int peer = 0; peer < comm.size; ++peer) {
    if (!await_file(file_of(comm, what, peer), flagged)) return std::nullopt;
    all.push_back(contents(file_of(comm, what, peer)));
  }
  return all;
}

class InCall {
 public:
  explicit InCall(ncclComm& comm) : comm_(comm) {
    require(!comm.freed, "a call after the communicator was freed");
    require(comm.calls++ == 0, "two threads use one communicator at once");
  }
  InCall(const InCall&) = delete;
  InCall& operator=(const InCall&) = delete;
  ~InCall() { --comm_.calls; }

 private:
  ncclComm& comm_;
};

// The real one registers exit handlers as its parts start, and must not be called after them.
std::atomic<bool> has_exited = false;

void start_a_part() {
  std::atexit([] { has_exited = true; });
}

Result free_comm(ncclComm& comm) {
  const InCall counted{comm};
  publish(file_of(comm, "freeing", comm.rank), "");
  if (static std::atomic<bool> first = true; first.exchange(false)) {
    std::this_thread::sleep_for(
        std::chrono::milliseconds{std::stoi(variable("GPUKIT_TEST_NCCL_FIRST_FREE_MS", "0"))});
  }
  require(!has_exited, "a call after its exit handlers");
  while (comm.graphs != 0) std::this_thread::sleep_for(std::chrono::milliseconds{1});
  CU(CtxPushCurrent, 4000, comm.context);
  CU(MemFree, 3020, comm.memory);
  CU(EventDestroy, 4000, comm.order);
  CU(CtxPopCurrent, 4000, &comm.context);
  comm.freed = true;
  close(comm.alive_lock.exchange(-1));
  publish(file_of(comm, comm.aborted ? "aborted" : "destroyed", comm.rank), "");
  return Result::success;
}

// The files that must exist before the plan is launched. It publishes those of its own side.
std::vector<std::string> begin_connecting(const Plan& plan) {
  ncclComm& comm = *plan.comm;
  std::vector<std::string> awaited;
  for (const Collective& call : plan.calls) {
    const auto peer = static_cast<int>(call.peer);
    const auto [from, to] = call.kind == Collective::Kind::send ? std::pair{comm.rank, peer}
                                                                : std::pair{peer, comm.rank};
    const std::string link =
        call.is_pairwise() ? "link-" + std::to_string(from) + '-' + std::to_string(to) : "ring";
    if (!comm.connections.insert(link).second) continue;
    if (comm.connections.size() == 1) start_a_part();
    publish(file_of(comm, link, comm.rank), "");
    for (int other = 0; other < comm.size; ++other) {
      if (!call.is_pairwise() || other == peer) awaited.push_back(file_of(comm, link, other));
    }
  }
  return awaited;
}

void launch(Plan* plan) {
  ncclComm& comm = *plan->comm;
  CU(CtxPushCurrent, 4000, comm.context);
  CUstreamCaptureStatus status{};
  CUgraph graph = nullptr;
  CU(StreamGetCaptureInfo, 12030, plan->stream, &status, nullptr, &graph, nullptr, nullptr,
     nullptr);
  const bool captured = status == CU_STREAM_CAPTURE_STATUS_ACTIVE;
  if (captured) {
    CUuserObject object = nullptr;
    ++comm.graphs;
    CU(
        UserObjectCreate, 11030, &object, &comm,
        [](void* raw) { --static_cast<ncclComm*>(raw)->graphs; }, 1,
        CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    CU(GraphRetainUserObject, 11030, graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE);
  } else {
    CU(StreamWaitEvent, 3020, plan->stream, comm.order, 0);
  }
  void* argument = static_cast<void*>(&plan);
  CU(LaunchKernel, 4000, comm.kernel, 1, 1, 1, 1, 1, 1, 0, plan->stream, &argument, nullptr);
  if (!captured) CU(EventRecord, 2000, comm.order, plan->stream);
  CUcontext popped = nullptr;
  CU(CtxPopCurrent, 4000, &popped);
}

struct Group {
  int depth = 0;
  Result error = Result::success;
  std::vector<std::function<Result()>> jobs;
  std::vector<Plan> plans;
};
thread_local Group group;

Result run_group(const Group& whole) {
  if (whole.error != Result::success) return whole.error;
  for (const auto& job : whole.jobs) {
    if (const Result result = job(); result != Result::success) return result;
  }
  std::list<InCall> counted;
  std::vector<std::pair<ncclComm*, std::vector<std::string>>> awaited;
  for (const Plan& plan : whole.plans) {
    counted.emplace_back(*plan.comm);
    awaited.emplace_back(plan.comm, begin_connecting(plan));
  }
  for (const auto& [comm, paths] : awaited) {
    for (const std::string& path : paths) {
      if (!await_file(path, *comm)) return internal_error;
    }
  }
  const bool blocking = variable("NCCL_COMM_BLOCKING", "1") != "0";
  for (const Plan& plan : whole.plans) {
    launch(&keep(plan));
    plan.comm->unfinished_polls = blocking ? 0 : 3;
  }
  return blocking || whole.plans.empty() ? Result::success : Result::in_progress;
}

Result defer(std::function<Result()> job) {
  group.jobs.push_back(std::move(job));
  return group.depth != 0 ? Result::success : run_group(std::exchange(group, {}));
}

Result add(Collective::Kind kind, const void* input, void* output, std::size_t count, Type type,
           Op op, int peer, Comm comm, Stream stream) {
  constexpr std::array<std::pair<gpukit_type, unsigned>, 12> types{{{GPUKIT_TYPE_I8, 1},
                                                                    {GPUKIT_TYPE_U8, 1},
                                                                    {GPUKIT_TYPE_I32, 4},
                                                                    {GPUKIT_TYPE_U32, 4},
                                                                    {GPUKIT_TYPE_I64, 8},
                                                                    {GPUKIT_TYPE_U64, 8},
                                                                    {GPUKIT_TYPE_F16, 2},
                                                                    {GPUKIT_TYPE_F32, 4},
                                                                    {GPUKIT_TYPE_F64, 8},
                                                                    {GPUKIT_TYPE_BF16, 2},
                                                                    {GPUKIT_TYPE_F8_E4M3, 1},
                                                                    {GPUKIT_TYPE_F8_E5M2, 1}}};
  const auto [element, size] = types.at(static_cast<unsigned>(type));
  require(peer >= 0 && peer < comm->size && count != 0, "gpukit should have left this call out");
  require(!comm->freed, "a call after the communicator was freed");
  require(comm->unfinished_polls == 0, "a call before the last has finished");
  if (comm->lost_peer) group.error = remote_error;
  auto plan = std::ranges::find(group.plans, comm, &Plan::comm);
  if (plan == group.plans.end()) plan = group.plans.insert(plan, {comm, stream});
  require(plan->stream == stream, "a group on several streams, which gpukit does not make");
  plan->calls.push_back({kind, element, static_cast<gpukit_reduction>(op),
                         static_cast<std::uint32_t>(peer), count * size,
                         std::bit_cast<std::uint64_t>(input), std::bit_cast<std::uint64_t>(output),
                         size, "element"});
  return group.depth != 0 ? group.error : run_group(std::exchange(group, {}));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a type
#define GPUKIT_DECLARE(name, signature) std::remove_pointer_t<Pointer<signature>> nccl##name;
GPUKIT_NCCL_FUNCTIONS(GPUKIT_DECLARE)

Result ncclGetVersion(int* version) {
  *version = std::stoi(variable("GPUKIT_TEST_NCCL_VERSION", "22809"));
  return Result::success;
}

const char* ncclGetErrorString(Result result) {
  return result == remote_error ? "remote process exited or there was a network error" : "an error";
}

const char* ncclGetLastError(Comm /*unused*/) {
  return "";
}

Result ncclGetUniqueId(UniqueId* id) {
  *id = {};
  (variable("GPUKIT_TEST_NCCL_FOLDER", "") + "/XXXXXX").copy(id->bytes, sizeof id->bytes - 1);
  require(id->bytes[1] != 'X' && mkdtemp(id->bytes) != nullptr, "set GPUKIT_TEST_NCCL_FOLDER");
  return Result::success;
}

Result ncclCommInitRank(Comm* output, int size, UniqueId id, int rank) {
  ncclComm& comm = new_comm(id.bytes + std::string{"/world"}, rank, size);
  *output = &comm;
  return defer([&comm] {
    const InCall counted{comm};
    start_a_part();
    return meet(comm, "join", "", comm) ? Result::success : internal_error;
  });
}

Result ncclCommSplit(Comm parent, int color, int key, Comm* output, void* /*config*/) {
  require(color >= no_color, "a negative color");
  const InCall counted{*parent};
  const std::string round = "split" + std::to_string(parent->splits++);
  const auto all = meet(*parent, round, std::to_string(color) + ' ' + std::to_string(key), *parent);
  *output = nullptr;
  if (!all) return internal_error;
  if (color == no_color) return Result::success;
  std::set<std::pair<int, int>> members;
  for (int peer = 0; const std::string& text : *all) {
    if (std::stoi(text) == color) members.emplace(std::stoi(text.substr(text.find(' '))), peer);
    ++peer;
  }
  const auto rank = std::distance(members.begin(), members.find({key, parent->rank}));
  *output = &new_comm(file_of(*parent, round + "-part", color), static_cast<int>(rank),
                      static_cast<int>(members.size()));
  return meet(**output, "join", "", *parent) ? Result::success : internal_error;
}

Result ncclCommAbort(Comm comm) {
  require(!comm->freed, "an abort after the communicator was freed");
  comm->aborted = true;
  close(comm->alive_lock.exchange(-1));
  return defer([comm] { return free_comm(*comm); });
}

Result ncclCommDestroy(Comm comm) {
  return defer([comm] { return free_comm(*comm); });
}

// Any thread may ask, unless this is what finishes a call.
Result ncclCommGetAsyncError(Comm comm, Result* result) {
  if (const int slow = std::stoi(variable("GPUKIT_TEST_NCCL_QUERY_MS", "0"))) {
    publish(file_of(*comm, "queried", comm->rank), "");
    std::this_thread::sleep_for(std::chrono::milliseconds{slow});
  }
  require(!comm->freed, "a query after the communicator was freed");
  if (comm->unfinished_polls != 0) {
    const InCall counted{*comm};
    --comm->unfinished_polls;
  }
  *result = comm->lost_peer               ? remote_error
            : comm->unfinished_polls != 0 ? Result::in_progress
                                          : Result::success;
  return Result::success;
}

Result ncclCommCount(Comm comm, int* count) {
  *count = comm->size;
  return Result::success;
}

Result ncclCommUserRank(Comm comm, int* rank) {
  *rank = comm->rank;
  return Result::success;
}

Result ncclCommCuDevice(Comm comm, int* device) {
  *device = comm->device;
  return Result::success;
}

Result ncclGroupStart() {
  ++group.depth;
  return Result::success;
}

Result ncclGroupEnd() {
  require(group.depth > 0, "the end of no group");
  return --group.depth != 0 ? Result::success : run_group(std::exchange(group, {}));
}

Result ncclAllReduce(const void* input, void* output, std::size_t count, Type type, Op op,
                     Comm comm, Stream stream) {
  return add(Collective::Kind::all_reduce, input, output, count, type, op, 0, comm, stream);
}

Result ncclReduce(const void* input, void* output, std::size_t count, Type type, Op op, int root,
                  Comm comm, Stream stream) {
  return add(Collective::Kind::reduce, input, output, count, type, op, root, comm, stream);
}

Result ncclReduceScatter(const void* input, void* output, std::size_t count, Type type, Op op,
                         Comm comm, Stream stream) {
  return add(Collective::Kind::reduce_scatter, input, output, count, type, op, 0, comm, stream);
}

Result ncclBroadcast(const void* input, void* output, std::size_t count, Type type, int root,
                     Comm comm, Stream stream) {
  return add(Collective::Kind::broadcast, input, output, count, type, {}, root, comm, stream);
}

Result ncclAllGather(const void* input, void* output, std::size_t count, Type type, Comm comm,
                     Stream stream) {
  return add(Collective::Kind::all_gather, input, output, count, type, {}, 0, comm, stream);
}

Result ncclSend(const void* input, std::size_t count, Type type, int peer, Comm comm,
                Stream stream) {
  return add(Collective::Kind::send, input, nullptr, count, type, {}, peer, comm, stream);
}

Result ncclRecv(void* output, std::size_t count, Type type, int peer, Comm comm, Stream stream) {
  return add(Collective::Kind::receive, nullptr, output, count, type, {}, peer, comm, stream);
}

}  // extern "C"
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
