#include "core/buffer.hpp"

#include "core/background.hpp"
#include "core/stream.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace gpukit::core {
namespace {

using support::fail;

class AllocatedBuffer final : public Buffer {
 public:
  AllocatedBuffer(Context& context, gpukit_memory_kind kind, std::uint64_t offset,
                  std::uint64_t size, std::string_view name, Allocation&& allocation)
      : Buffer(context, {kind, allocation.block.get(), offset, size}, name,
               std::move(allocation.last_uses)),
        block_(std::move(allocation.block)) {}

  ~AllocatedBuffer() override {
    if (!block_) return;
    support::attempt("free a buffer", [this] {
      const bool guarded = offset() != 0;
      if (guarded) context().guards().remove(*this);
      Upkeep& upkeep = context().upkeep();
      upkeep.allocator().deallocate(kind(), std::move(block_), take_last_uses());
      upkeep.wake();
    });
  }

 private:
  Block block_;
};

// Memory that the user owns, and wants to hear of when it is free.
class ForeignBuffer final : public Buffer {
 public:
  ForeignBuffer(Context& context, gpukit_memory_kind kind, std::uint64_t size,
                std::unique_ptr<backend::Memory> memory, Release release)
      : Buffer(context, {kind, memory.get(), 0, size}, {}, {}),
        memory_(std::move(memory)),
        release_(std::move(release)) {}

  ~ForeignBuffer() override {
    support::attempt("release a buffer", [this] { release_ ? release_later() : release_now(); });
  }

  [[nodiscard]] bool destroy_waits() const override { return !release_ || Buffer::destroy_waits(); }

 private:
  void release_now() { take_last_uses().wait_quietly(); }

  void release_later() {
    struct Loan {
      std::unique_ptr<backend::Memory> memory;
      Release release;
    };
    const auto give_back = [](Loan* raw) {
      const std::unique_ptr<Loan> loan{raw};
      loan->memory.reset();
      support::attempt("call a release callback", [&] { background::call_back(loan->release); });
    };
    const bool blocks = memory_ && memory_->release_blocks;
    std::shared_ptr<Loan> loan{new Loan{std::move(memory_), std::move(release_)}, give_back};
    context().release_after(std::move(loan), take_last_uses(), blocks);
  }

  std::unique_ptr<backend::Memory> memory_;
  Release release_;
};

void check_kind(const Device& device, gpukit_memory_kind kind) {
  if (kind == GPUKIT_MEMORY_PINNED) {
    device.require(GPUKIT_FEATURE_PINNED_MEMORY);
  } else if (kind == GPUKIT_MEMORY_MANAGED) {
    device.require(GPUKIT_FEATURE_MANAGED_MEMORY);
  } else if (kind != GPUKIT_MEMORY_UNPOOLED) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "memory kind {} cannot be allocated; ask for device, unpooled, pinned or managed", kind);
  }
}

// A captured stream gives no order: its work runs when the graph does.
const Timeline* order_of(Context& context, Stream* stream) {
  if (stream == nullptr) return nullptr;
  context.require_same(stream->context(), "the stream", "the buffer");
  return stream->timeline().capture_id() == 0 && !context.debug() ? &stream->timeline() : nullptr;
}

void check_foreign_range(std::uint64_t start, std::uint64_t size) {
  if (size != 0 && (start == 0 || start + size < start)) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "{} at address {:#x} are not a range of memory",
         support::format_bytes(size), start);
  }
}

}  // namespace

std::shared_ptr<Buffer> Buffer::create(Context& context, gpukit_memory_kind kind,
                                       std::uint64_t size, Stream* stream, std::string_view name) {
  if (kind != GPUKIT_MEMORY_DEVICE) {
    check_kind(context.device(), kind);
    if (stream != nullptr) {
      fail(GPUKIT_ERROR_INVALID_ARGUMENT,
           "only pooled device memory can be ordered on a stream; name no stream for other kinds");
    }
  }
  const bool guarded = context.debug() && size != 0 && size < UINT64_MAX / 2;
  const std::uint64_t margin = guarded ? Guards::size : 0;
  Allocation allocation = context.faults().guard([&] {
    const Timeline* order = order_of(context, stream);
    if (size == 0) return Allocation{};
    return context.upkeep().allocator().allocate(kind, size + 2 * margin, order);
  });
  auto buffer =
      std::make_shared<AllocatedBuffer>(context, kind, margin, size, name, std::move(allocation));
  if (guarded) context.guards().add(*buffer, *buffer->memory(), size, buffer->label());
  return buffer;
}

std::shared_ptr<Buffer> Buffer::register_host(Context& context, void* host, std::uint64_t size,
                                              Release release) {
  context.device().require(GPUKIT_FEATURE_REGISTERED_MEMORY);
  check_foreign_range(reinterpret_cast<std::uintptr_t>(host), size);
  auto memory = context.faults().guard(
      [&] { return size != 0 ? context.native().register_memory(host, size) : nullptr; });
  return std::make_shared<ForeignBuffer>(context, GPUKIT_MEMORY_REGISTERED, size, std::move(memory),
                                         std::move(release));
}

std::shared_ptr<Buffer> Buffer::borrow(Context& context, std::uint64_t native, std::uint64_t size,
                                       Release release) {
  check_foreign_range(native, size);
  auto memory = context.faults().guard(
      [&] { return size != 0 ? context.native().borrow_memory(native, size) : nullptr; });
  auto buffer = std::make_shared<ForeignBuffer>(context, GPUKIT_MEMORY_BORROWED, size,
                                                std::move(memory), std::move(release));
  buffer->escape();
  return buffer;
}

Buffer::Buffer(Resource& owner, const Range& range, std::string name)
    : Resource(owner.shared_context()),
      range_(range),
      owner_(owner.shared_from_this()),
      name_(std::move(name)) {}

Buffer::Buffer(Context& context, const Range& range, std::string_view name, Stamps&& earlier_uses)
    : Resource(context.shared_from_this(), std::move(earlier_uses)), range_(range), name_(name) {}

std::byte* Buffer::host() const {
  if (range_.memory == nullptr || range_.memory->host == nullptr) return nullptr;
  return range_.memory->host + range_.offset;
}

std::string Buffer::label() const {
  return name_.empty() ? "a buffer" : support::format("buffer \"{}\"", name_);
}

std::shared_ptr<Buffer> Buffer::view(std::uint64_t offset, std::uint64_t size) {
  check_range("view", offset, size);
  const Range range{range_.kind, range_.memory, range_.offset + offset, size};
  return std::make_shared<Buffer>(owner(), range, name_);
}

void Buffer::give_address(bool tracked) {
  // No graph keeps the user's own memory on a guess: they must know when it is theirs again.
  const bool foreign = kind() == GPUKIT_MEMORY_REGISTERED || kind() == GPUKIT_MEMORY_BORROWED;
  if (tracked) foreign ? owner().escape() : owner().hand_out();
  if (context().debug()) context().guards().watch_always(owner());
}

void Buffer::check_range(std::string_view action, std::uint64_t offset, std::uint64_t size) const {
  if (offset > range_.size || size > range_.size - offset) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "cannot {} {} at offset {}: that is past the end of {} of {}", action,
         support::count_of(size, "byte"), offset, label(), support::count_of(range_.size, "byte"));
  }
}

}  // namespace gpukit::core
