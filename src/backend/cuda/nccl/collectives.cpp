#include "backend/cuda/nccl/collectives.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <thread>

#include "backend/collectives.hpp"
#include "backend/cuda/nccl/owner.hpp"
#include "support/process.hpp"

namespace gpukit::backend::cuda::nccl {
namespace {

// ncclCommDestroy can wait for the machine's other processes to call it, and they may need this
// one's collectives first. So those wait only so long, and may then meet its frees, which wait for
// the device and hold up launches. That is a deadlock if a running collective needs a later launch,
// as it usually does with several GPUs. Then they wait as long as for any release.
constexpr std::chrono::seconds patience_with_one_gpu{2};
constexpr std::chrono::seconds patience_with_several{10};
// It would not survive NCCL's exit handlers, and on a busy machine it takes seconds.
constexpr std::chrono::seconds patience_at_exit{15};

inline void check_type(gpukit_type type) {
  const bool is_fp8 = type == GPUKIT_TYPE_F8_E4M3 || type == GPUKIT_TYPE_F8_E5M2;
  if (is_fp8 && library().version < least_version_for_fp8) [[unlikely]] {
    support::fail(GPUKIT_ERROR_UNSUPPORTED, "NCCL {} cannot reduce FP8; that needs {} or newer",
                  version_text(library().version), version_text(least_version_for_fp8));
  }
}

[[gnu::hot]] Type type_for(gpukit_type type) {
  check_type(type);
  switch (type) {
    case GPUKIT_TYPE_I8: return Type::i8;
    case GPUKIT_TYPE_U8: return Type::u8;
    case GPUKIT_TYPE_I32: return Type::i32;
    case GPUKIT_TYPE_U32: return Type::u32;
    case GPUKIT_TYPE_I64: return Type::i64;
    case GPUKIT_TYPE_U64: return Type::u64;
    case GPUKIT_TYPE_F8_E4M3: return Type::f8_e4m3;
    case GPUKIT_TYPE_F8_E5M2: return Type::f8_e5m2;
    case GPUKIT_TYPE_F16: return Type::f16;
    case GPUKIT_TYPE_BF16: return Type::bf16;
    case GPUKIT_TYPE_F32: return Type::f32;
    case GPUKIT_TYPE_F64: return Type::f64;
    default: unsupported("reductions of this type");
  }
}

static_assert(static_cast<int>(Op::sum) == GPUKIT_REDUCE_SUM &&
              static_cast<int>(Op::product) == GPUKIT_REDUCE_PRODUCT &&
              static_cast<int>(Op::max) == GPUKIT_REDUCE_MAX &&
              static_cast<int>(Op::min) == GPUKIT_REDUCE_MIN &&
              static_cast<int>(Op::average) == GPUKIT_REDUCE_AVERAGE);

// The result of the NCCL function of that name.
struct Outcome {
  Result result;
  const char* function;

  [[nodiscard]] bool failed() const {
    return result != Result::success && result != Result::in_progress;
  }
};

[[gnu::always_inline]] inline Outcome issue(const Library& nccl, const Collective& call, Comm comm,
                                            Stream stream) {
  using Kind = Collective::Kind;
  const auto* const in = std::bit_cast<const void*>(call.input);
  auto* const out = std::bit_cast<void*>(call.output);
  const auto peer = static_cast<int>(call.peer);
  if (call.bytes == 0) return {};
  switch (call.kind) {
    case Kind::broadcast: {
      auto* const both = std::bit_cast<void*>(call.input | call.output);
      return {nccl.Broadcast(both, both, call.bytes, Type::u8, peer, comm, stream), "Broadcast"};
    }
    case Kind::all_gather:
      return {nccl.AllGather(in, out, call.bytes, Type::u8, comm, stream), "AllGather"};
    case Kind::send: return {nccl.Send(in, call.bytes, Type::u8, peer, comm, stream), "Send"};
    case Kind::receive: return {nccl.Recv(out, call.bytes, Type::u8, peer, comm, stream), "Recv"};
    default: break;
  }
  const Arithmetic arithmetic{call};
  const std::size_t count = arithmetic.count;
  const Type type = type_for(arithmetic.type);
  const auto op = static_cast<Op>(arithmetic.reduction);
  if (call.kind == Kind::all_reduce)
    return {nccl.AllReduce(in, out, count, type, op, comm, stream), "AllReduce"};
  if (call.kind == Kind::reduce)
    return {nccl.Reduce(in, out, count, type, op, peer, comm, stream), "Reduce"};
  return {nccl.ReduceScatter(in, out, count, type, op, comm, stream), "ReduceScatter"};
}

// The group is ended whatever happens. NCCL drops all of it if one of its calls has failed.
template <class Calls>
[[gnu::always_inline]] inline Outcome grouped(const Library& nccl, const Calls& calls) {
  check(nccl.GroupStart(), "GroupStart");
  Outcome outcome{};
  try {
    outcome = calls();
  } catch (...) {
    nccl.GroupEnd();
    throw;
  }
  const Result end = nccl.GroupEnd();
  return outcome.failed() ? outcome : Outcome{end, "GroupEnd"};
}

// NCCL and its copy of the CUDA runtime register exit handlers as their parts start: in a join, and
// in the first operation. gpukit's must run before those, so it is registered again after each.
class NcclCommunicator final : public Communicator {
 public:
  NcclCommunicator(SharedContext context, bool owned)
      : context_(std::move(context)), owner_(owned ? Owner::start(context_) : nullptr) {
    auto* const earlier = latest_context.exchange(handle_);
    if (earlier != nullptr && earlier != handle_) several_gpus = true;
  }
  ~NcclCommunicator() override { leave(!support::process_has_ended()); }

  void prepare_to_join(const gpukit_communicator_id& id) { id_ = std::bit_cast<UniqueId>(id); }

  // In a group, NCCL gives out the communicator before it waits, so that it can be aborted.
  void join() override {
    const support::Finally started{support::shut_down_first_at_exit};
    const Relaxed scope{handle_};
    finish(grouped(nccl_, [this] {
      const Result result =
          nccl_.CommInitRank(&comm_, static_cast<int>(size), id_, static_cast<int>(rank));
      owner_->own(comm_);
      return Outcome{result, "CommInitRank"};
    }));
  }

  // For one that is ready.
  void wrap(Comm comm) {
    int its_device = 0;
    int its_rank = 0;
    int its_size = 0;
    check(nccl_.CommCuDevice(comm, &its_device), "CommCuDevice");
    check(nccl_.CommUserRank(comm, &its_rank), "CommUserRank");
    check(nccl_.CommCount(comm, &its_size), "CommCount");
    if (its_device != context_->device().handle()) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                    "the native communicator is on cuda:{}, but the context on cuda:{}", its_device,
                    context_->device().handle());
    }
    comm_ = comm;
    rank = static_cast<std::uint32_t>(its_rank);
    size = static_cast<std::uint32_t>(its_size);
    support::shut_down_first_at_exit();
  }

  void take_over() noexcept override { owner_->own(comm_); }

  std::shared_ptr<Communicator> split(std::int32_t color, std::int32_t key) override {
    auto part = color >= 0 ? std::make_shared<NcclCommunicator>(context_, true) : nullptr;
    const Relaxed scope{handle_};
    split_off_ = nullptr;
    try {
      finish({nccl_.CommSplit(comm_, part ? color : no_color, key, &split_off_, nullptr),
              "CommSplit"});
      if (part) part->wrap(split_off_);
    } catch (const support::Error&) {
      if (part) part->owner_->abort();
      if (part) part->owner_->own(split_off_);
      throw;
    }
    if (part) part->take_over();
    return part;
  }

  [[gnu::hot]] void enqueue(Queue& queue, std::span<const Collective> operations) override {
    if (!used_) [[unlikely]]
      return enqueue_first(queue, operations);
    const Current scope{handle_};
    auto* const stream = static_cast<Stream>(queue.native());
    if (operations.size() == 1) return finish(issue(nccl_, operations.front(), comm_, stream));
    if (nccl_.version < least_version_for_fp8) [[unlikely]] {
      for (const Collective& call : operations) {
        if (call.reduces()) check_type(call.type);  // so that no half of it is queued
      }
    }
    finish(grouped(nccl_, [&] {
      for (const Collective& call : operations) {
        if (const Outcome one = issue(nccl_, call, comm_, stream); one.failed()) return one;
      }
      return Outcome{};
    }));
  }

  [[gnu::cold, gnu::noinline]] void enqueue_first(Queue& queue,
                                                  std::span<const Collective> operations) {
    if (std::ranges::all_of(operations, [](const Collective& call) { return call.bytes == 0; }))
      return;
    used_ = true;
    const support::Finally started{support::shut_down_first_at_exit};
    enqueue(queue, operations);
  }

  void finish(Outcome outcome) {
    if (outcome.result != Result::success) [[unlikely]]
      wait_or_fail(outcome);
  }

  void finish_wider_group(Outcome outcome) {
    if (used_ && !std::exchange(used_in_wider_group_, true)) support::shut_down_first_at_exit();
    finish(outcome);
  }

  // A borrowed one may be of the kind that does not block, as NCCL_COMM_BLOCKING=0 makes all.
  [[gnu::cold]] void wait_or_fail(Outcome outcome) {
    while (outcome.result == Result::in_progress && !aborted_) {
      std::this_thread::yield();
      check(nccl_.CommGetAsyncError(comm_, &outcome.result), "CommGetAsyncError");
    }
    check(outcome.result, outcome.function);
  }

  // The owner of a borrowed one may have aborted it, which frees it.
  void poll() override {
    Result result = Result::success;
    if (!owner_ || comm_ == nullptr) return;
    nccl_.CommGetAsyncError(comm_, &result);
    if (!Outcome{result, ""}.failed()) return;
    on_failure(support::format("a peer or the network is lost: {}",
                               make_error(result, "CommGetAsyncError").what()));
  }

  void abort(const std::string& /*why*/) noexcept override {
    aborted_ = true;
    if (owner_) owner_->abort();
  }

  void close() noexcept override {
    comm_ = nullptr;
    if (owner_) owner_->finish(several_gpus ? patience_with_several : patience_with_one_gpu);
    context_.reset();
  }

  void leave(bool finish) noexcept override {
    if (owner_) finish ? owner_->finish({}) : owner_->abandon();
  }

  [[nodiscard]] void* native() const override { return comm_; }
  [[nodiscard]] CUcontext context() const { return handle_; }

 private:
  // Of all the communicators that the process has had.
  static inline constinit std::atomic<CUcontext> latest_context{nullptr};
  static inline constinit std::atomic<bool> several_gpus{false};

  const Library& nccl_ = library();
  SharedContext context_;
  CUcontext handle_ = context_->handle();
  const std::shared_ptr<Owner> owner_;  // null if it is borrowed
  UniqueId id_{};
  Comm comm_ = nullptr;
  bool used_ = false;
  bool used_in_wider_group_ = false;
  Comm split_off_ = nullptr;  // NCCL may write it after a split that was given up
  std::atomic<bool> aborted_{false};
};

SharedContext primary(Context& context) {
  SharedContext shared = share(context);
  if (!shared->device().is_primary(shared->handle())) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "NCCL works only in a device's primary context; create the context without "
                  "GPUKIT_CONTEXT_PRIVATE");
  }
  return shared;
}

class NcclCollectives final : public Collectives {
 public:
  gpukit_communicator_id create_id() override {
    UniqueId id{};
    check(library().GetUniqueId(&id), "GetUniqueId");
    return std::bit_cast<gpukit_communicator_id>(id);
  }

  std::shared_ptr<Communicator> create(Context& context, const gpukit_communicator_id& id,
                                       std::uint32_t rank, std::uint32_t size) override {
    if (std::string_view{id.bytes, sizeof id.bytes}.starts_with(cpu_id_prefix)) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                    "the id was made for a CPU device; make it with this context's device");
    }
    auto communicator = std::make_shared<NcclCommunicator>(primary(context), true);
    communicator->rank = rank;
    communicator->size = size;
    communicator->prepare_to_join(id);
    return communicator;
  }

  std::shared_ptr<Communicator> borrow(Context& context, void* native, bool to_take_over) override {
    auto communicator = std::make_shared<NcclCommunicator>(primary(context), to_take_over);
    communicator->wrap(static_cast<Comm>(native));
    return communicator;
  }

  void as_one_group(std::span<Communicator* const> members,
                    const std::function<void()>& enqueue) override {
    const Current scope{static_cast<NcclCommunicator*>(members.front())->context()};
    const Outcome outcome = grouped(library(), [&] {
      enqueue();
      return Outcome{};
    });
    for (Communicator* member : members)
      static_cast<NcclCommunicator*>(member)->finish_wider_group(outcome);
  }

  void wait_for_leavers() override { Owner::wait_for_all(patience_at_exit); }
};

}  // namespace

Collectives& collectives() {
  return support::immortal<NcclCollectives>();
}

}  // namespace gpukit::backend::cuda::nccl
