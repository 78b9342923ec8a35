#pragma once

#include <gpukit/buffer.h>

#include <chrono>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "core/objects/storage.hpp"
#include "core/objects/stream.hpp"
#include "support/files.hpp"

namespace gpukit::core {

// A range of memory, as the user holds it.
class Buffer : public std::enable_shared_from_this<Buffer>, support::Immovable {
 public:
  using Release = ForeignStorage::Release;

  static std::shared_ptr<Buffer> create(Context& context, gpukit_memory_kind kind,
                                        std::uint64_t size, Stream* stream, std::string_view name);
  static std::shared_ptr<Buffer> register_host(Context& context, void* host, std::uint64_t size,
                                               bool read_only, Release release);
  static std::shared_ptr<Buffer> borrow(Context& context, std::uint64_t native, std::uint64_t size,
                                        bool read_only, Release release,
                                        gpukit_memory_kind lent_as = GPUKIT_MEMORY_DEVICE);
  static std::shared_ptr<Buffer> reserve(Context& context, std::uint64_t max_size,
                                         std::string_view name);
  static std::shared_ptr<Buffer> import_fd(Context& context, int fd, std::uint64_t size);
  // Over device memory that `make` gives, which no cache keeps.
  static std::shared_ptr<Buffer> create_with(
      Context& context, std::uint64_t size, std::string_view name,
      const std::function<std::unique_ptr<backend::Memory>()>& make);

  struct Range {
    gpukit_memory_kind kind;
    const backend::Memory* memory;  // null if there is nothing to point to
    std::uint64_t offset;
    std::uint64_t size;
    bool read_only = false;
  };

  // `owner` keeps the memory and the context alive.
  Buffer(Context& context, std::shared_ptr<Resource> owner, const Range& range,
         std::string_view name)
      : context_(context), owner_(std::move(owner)), range_(range), name_(name) {}
  virtual ~Buffer();

  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] gpukit_memory_kind kind() const { return range_.kind; }
  // The same, but for a borrowed buffer what its lender says that the memory is.
  [[nodiscard]] gpukit_memory_kind underlying_kind() const {
    return whole_ ? whole_->underlying_kind_ : underlying_kind_;
  }
  [[nodiscard]] bool is_view() const { return whole_ != nullptr; }
  [[nodiscard]] const backend::Memory* memory() const { return range_.memory; }
  [[nodiscard]] std::uint64_t offset() const { return range_.offset; }
  [[nodiscard]] std::uint64_t size() const { return size_.load(std::memory_order_acquire); }
  [[nodiscard]] bool read_only() const { return range_.read_only; }
  // Whether a launch in that context need look at nothing but its address and size.
  [[nodiscard]] bool is_plain_in(const Context* context) const { return context == plain_in_; }
  [[nodiscard]] std::uint64_t address() const { return address_; }
  [[nodiscard]] std::byte* host() const;
  // For messages: `buffer "weights"`, or "a buffer".
  [[nodiscard]] std::string label() const;

  // What holds the memory, and is therefore stamped with the uses.
  [[nodiscard]] Resource& owner() const { return *owner_; }
  [[nodiscard]] bool destroy_waits() const { return owner_->destroy_waits(); }

  std::shared_ptr<Buffer> view(std::uint64_t offset, std::uint64_t size);
  virtual void grow(std::uint64_t size);
  [[nodiscard]] support::Descriptor export_fd();

  // Its address goes where gpukit cannot see. If it is `tracked`, any work may then use it.
  void note_address_taken(bool tracked);

  // First, before a copy or fill that the caller waits for. It may change the memory.
  void prepare_blocking_access() {
    (whole_ ? *whole_ : *this).on_blocking_access(whole_ != nullptr);
  }
  // Blocks until its uses so far have ended. `action` completes "cannot ..." in a refusal. With
  // a `waiter`, that one's next work waits instead, unless it is being captured.
  void wait_for_uses(std::string_view action, Stream* waiter = nullptr) const;
  void synchronize_for(std::uint64_t timeout_ns) const;

  // Refuses `action` ("read", "fill") on a range that is out of bounds.
  void check_range(std::string_view action, std::uint64_t offset, std::uint64_t size) const;
  void check_writable(std::string_view action) const;

 protected:
  void set_size(std::uint64_t size) { size_.store(size, std::memory_order_release); }
  // It has no views, and no work has used it.
  void move_to(std::shared_ptr<Resource> owner, const backend::Memory* memory);

 private:
  using Time = std::chrono::steady_clock::time_point;

  // They are sent, if a batch has them. Refuses `action` during any capture of it but `capture_id`.
  [[nodiscard]] Stamps sent_uses(std::string_view action, std::uint64_t capture_id) const;

  // A whole buffer hears of its views too.
  virtual void on_address_taken() {}
  virtual void on_blocking_access(bool /*through_view*/) {}

  Context& context_;
  std::shared_ptr<Resource> owner_;
  Range range_;  // with the size that it began with
  std::atomic<std::uint64_t> size_ = range_.size;
  const Context* plain_in_ = range_.read_only ? nullptr : &context_;
  std::uint64_t address_ = range_.memory != nullptr ? range_.memory->address + range_.offset : 0;
  std::shared_ptr<Buffer> whole_;    // of a view
  std::atomic<Time> address_taken_;  // in the whole buffer; zero for never
  std::string name_;
  gpukit_memory_kind underlying_kind_ = range_.kind;
};

}  // namespace gpukit::core
