#include "core/objects/buffer.hpp"

#include "backend/sharing.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::core {
namespace {

using support::fail;

void check_kind(const Device& device, gpukit_memory_kind kind) {
  if (kind == GPUKIT_MEMORY_PINNED) {
    device.require(GPUKIT_FEATURE_PINNED_MEMORY);
  } else if (kind == GPUKIT_MEMORY_MANAGED) {
    device.require(GPUKIT_FEATURE_MANAGED_MEMORY);
  } else if (kind == GPUKIT_MEMORY_SHAREABLE) {
    device.require(GPUKIT_FEATURE_SHARING);
  } else if (kind != GPUKIT_MEMORY_UNPOOLED) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "memory kind {} cannot be allocated; ask for device, unpooled, pinned, managed or "
         "shareable",
         kind);
  }
}

// A captured stream gives no order: its work runs when the graph does.
Timeline* order_of(Context& context, Stream* stream) {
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

std::shared_ptr<Buffer> wrap_foreign(
    Context& context, gpukit_memory_kind kind, std::uint64_t size, bool read_only,
    Buffer::Release release, const std::function<std::unique_ptr<backend::Memory>()>& wrap) {
  auto memory = context.call([&] { return size != 0 ? wrap() : nullptr; });
  auto storage = std::make_shared<ForeignStorage>(context, std::move(memory), std::move(release));
  const Buffer::Range range{kind, storage->memory(), 0, size, read_only};
  return std::make_shared<Buffer>(context, std::move(storage), range, "");
}

void announce(Buffer& buffer) {
  for (const auto& observer : buffer.context().observers()) observer->created_with_margin(buffer);
}

// Its kind is one that no allocation takes back from the backlog.
std::shared_ptr<AllocatedStorage> uncached_storage(
    Context& context, bool observed, std::uint64_t size,
    const std::function<std::unique_ptr<backend::Memory>()>& make) {
  auto storage = std::make_shared<AllocatedStorage>(context, GPUKIT_MEMORY_GROWABLE, 0, observed,
                                                    Allocation{});
  context.reclaimer().make_room();
  context.faults().guard(
      [&] { storage->extend(size, [&](Block& block) { block.reset(make().release()); }); });
  return storage;
}

class GrowableBuffer final : public Buffer {
 public:
  GrowableBuffer(Context& context, const std::shared_ptr<AllocatedStorage>& storage, bool observed,
                 std::string_view name)
      : Buffer(context, storage, {GPUKIT_MEMORY_GROWABLE, storage->memory(), 0, 0}, name),
        observed_(observed) {}

  void grow(std::uint64_t wanted) override {
    if (wanted > memory()->size) {
      fail(
          GPUKIT_ERROR_INVALID_ARGUMENT,
          "cannot grow {} to {}, past the {} that it reserved; reserve more, which takes no memory",
          label(), support::format_bytes(wanted), support::format_bytes(memory()->size));
    }
    const std::scoped_lock lock{growing_};
    if (wanted <= size()) return;
    context().faults().guard([&] {
      static_cast<AllocatedStorage&>(owner()).extend(
          wanted, [&](Block& block) { context().device().virtual_memory().grow(*block, wanted); });
    });
    set_size(wanted);
    if (!observed_) return;
    announce(*this);
    note_address_taken(false);  // a graph may have it from when it was shorter
  }

 private:
  const bool observed_;
  std::mutex growing_;
};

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
  const auto wanted = size != 0 && size < UINT64_MAX / 2 ? context.margin() : std::nullopt;
  const bool observed = wanted.has_value();
  // Another process expects the buffer at the start of its memory.
  const std::uint64_t margin = kind != GPUKIT_MEMORY_SHAREABLE ? wanted.value_or(0) : 0;
  const std::uint64_t total = size + 2 * margin;
  Allocation allocation = context.faults().guard([&] {
    Timeline* order = order_of(context, stream);
    return size != 0 ? context.allocator().allocate(kind, total, order) : Allocation{};
  });
  auto storage =
      std::make_shared<AllocatedStorage>(context, kind, total, observed, std::move(allocation));
  const Range range{kind, storage->memory(), margin, size};
  auto buffer = std::make_shared<Buffer>(context, std::move(storage), range, name);
  if (observed) announce(*buffer);
  return buffer;
}

std::shared_ptr<Buffer> Buffer::create_with(
    Context& context, std::uint64_t size, std::string_view name,
    const std::function<std::unique_ptr<backend::Memory>()>& make) {
  const bool observed = context.margin().has_value();
  const auto storage = uncached_storage(context, observed, size, make);
  auto buffer = std::make_shared<Buffer>(
      context, storage, Range{GPUKIT_MEMORY_UNPOOLED, storage->memory(), 0, size}, name);
  if (observed) announce(*buffer);
  return buffer;
}

std::shared_ptr<Buffer> Buffer::reserve(Context& context, std::uint64_t max_size,
                                        std::string_view name) {
  constexpr std::uint64_t most = 1ULL << 45;
  backend::VirtualMemory& virtual_memory = context.device().virtual_memory();
  if (max_size == 0 || max_size > most) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "cannot reserve {}; give from 1 byte to {}",
         support::format_bytes(max_size), support::format_bytes(most));
  }
  const bool observed = context.margin().has_value();
  const auto storage = uncached_storage(context, observed, 0, [&] {
    return Reclaimer::retry(&context.reclaimer(),
                            [&] { return virtual_memory.reserve(context.native(), max_size); });
  });
  return std::make_shared<GrowableBuffer>(context, storage, observed, name);
}

std::shared_ptr<Buffer> Buffer::import_fd(Context& context, int fd, std::uint64_t size) {
  backend::Sharing& sharing = context.device().sharing();
  if (size == 0 || size > context.device().info().memory_bytes) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT, "no exported buffer on {} has {}; give its size",
         context.device().label(), support::format_bytes(size));
  }
  context.reclaimer().make_room();
  return wrap_foreign(
      context, GPUKIT_MEMORY_IMPORTED, size, false, [] {},
      [&] { return sharing.import_memory(context.native(), fd, size); });
}

std::shared_ptr<Buffer> Buffer::register_host(Context& context, void* host, std::uint64_t size,
                                              bool read_only, Release release) {
  context.device().require(GPUKIT_FEATURE_REGISTERED_MEMORY);
  check_foreign_range(reinterpret_cast<std::uintptr_t>(host), size);
  context.reclaimer().make_room();
  read_only = read_only || (size != 0 && !support::is_writable(host));
  return wrap_foreign(context, GPUKIT_MEMORY_REGISTERED, size, read_only, std::move(release),
                      [&] { return context.native().register_memory(host, size, read_only); });
}

std::shared_ptr<Buffer> Buffer::borrow(Context& context, std::uint64_t native, std::uint64_t size,
                                       bool read_only, Release release,
                                       gpukit_memory_kind lent_as) {
  check_foreign_range(native, size);
  auto buffer = wrap_foreign(context, GPUKIT_MEMORY_BORROWED, size, read_only, std::move(release),
                             [&] { return context.native().borrow_memory(native, size); });
  buffer->owner().use_anywhere();
  buffer->underlying_kind_ = lent_as;
  return buffer;
}

Buffer::~Buffer() {
  const Time taken = address_taken_.load(std::memory_order_relaxed);
  if (taken == Time{}) return;
  support::attempt("leave a buffer to its graphs", [&] {
    for (const auto& observer : context_.observers()) observer->address_dropped(*owner_, taken);
  });
}

void Buffer::move_to(std::shared_ptr<Resource> owner, const backend::Memory* memory) {
  owner_ = std::move(owner);
  range_.memory = memory;
  address_ = memory->address;
}

std::byte* Buffer::host() const {
  if (range_.memory == nullptr || range_.memory->host == nullptr) return nullptr;
  return range_.memory->host + range_.offset;
}

std::string Buffer::label() const {
  return name_.empty() ? "a buffer" : support::format("buffer \"{}\"", name_);
}

std::shared_ptr<Buffer> Buffer::view(std::uint64_t offset, std::uint64_t size) {
  check_range("view", offset, size);
  const Range range{range_.kind, range_.memory, range_.offset + offset, size, range_.read_only};
  auto view = std::make_shared<Buffer>(context_, owner_, range, name_);
  view->whole_ = whole_ ? whole_ : shared_from_this();
  return view;
}

void Buffer::grow(std::uint64_t /*size*/) {
  fail(GPUKIT_ERROR_INVALID_ARGUMENT,
       "cannot grow {}: only one from gpukit_buffer_reserve grows, and not its views", label());
}

support::Descriptor Buffer::export_fd() {
  backend::Sharing& sharing = context_.device().sharing();
  if (kind() != GPUKIT_MEMORY_SHAREABLE || size() == 0 || size() != memory()->size) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "cannot export {}: only a whole buffer of GPUKIT_MEMORY_SHAREABLE can be, and not an "
         "empty one",
         label());
  }
  for (const auto& observer : context_.observers()) observer->exported(*owner_);
  return context_.call([&] { return sharing.export_memory(*memory()); });
}

void Buffer::note_address_taken(bool tracked) {
  for (const auto& observer : context_.observers()) observer->address_taken(*owner_);
  Buffer& whole = whole_ ? *whole_ : *this;
  whole.on_address_taken();
  if (!tracked) return;
  owner_->use_anywhere();
  // No graph keeps the user's own memory on a guess: they must know when it is theirs again.
  if (kind() == GPUKIT_MEMORY_REGISTERED || kind() == GPUKIT_MEMORY_BORROWED) return;
  std::atomic<Time>& taken = whole.address_taken_;
  if (Time never; taken.load() == never) {
    taken.compare_exchange_strong(never, std::chrono::steady_clock::now());
  }
}

Stamps Buffer::sent_uses(std::string_view action, std::uint64_t capture_id) const {
  if (const std::uint64_t id = owner_->capture_id(); id != 0 && id != capture_id) {
    fail(GPUKIT_ERROR_INVALID_STATE,
         "cannot {} while a capture that uses it is in progress: captured work has not run; end "
         "the capture and launch the graph first",
         action);
  }
  Stamps uses = owner_->uses(context_.timelines());
  for (const Stamp& use : uses) {
    if (!use.timeline->passed(use.epoch)) context_.flush(*use.timeline);
  }
  return uses;
}

void Buffer::synchronize_for(std::uint64_t timeout_ns) const {
  context_.faults().guard([&] {
    const Stamps uses = sent_uses("wait for a buffer", 0);
    wait_until([&] { return uses.poll(); }, timeout_ns, label());
    uses.wait();  // for a fault
  });
  context_.waited();
}

void Buffer::wait_for_uses(std::string_view action, Stream* waiter) const {
  context_.faults().guard([&] {
    const std::uint64_t waiters_capture = waiter != nullptr ? waiter->timeline().capture_id() : 0;
    const Stamps uses = sent_uses(action, waiters_capture);
    if (waiter == nullptr || waiters_capture != 0) return uses.wait();
    waiter->submit({Work::Kind::marker, action}, [&](backend::Queue&) {
      for (const Stamp& use : uses) use.timeline->precede(use.epoch, waiter->timeline());
    });
  });
}

void Buffer::check_range(std::string_view action, std::uint64_t offset, std::uint64_t size) const {
  const std::uint64_t end = this->size();
  if (offset > end || size > end - offset) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "cannot {} {} at offset {}: that is past the end of {} of {}", action,
         support::count_of(size, "byte"), offset, label(), support::count_of(end, "byte"));
  }
}

void Buffer::check_writable(std::string_view action) const {
  if (!read_only()) return;
  fail(GPUKIT_ERROR_INVALID_ARGUMENT, "cannot {} {}, which is {}", action, label(),
       kind() == GPUKIT_MEMORY_TABLE ? "a table; call gpukit_table_set" : "read-only");
}

}  // namespace gpukit::core
