#include "backend/cpu/platform.hpp"

#include <gpukit/event.h>

#include <charconv>
#include <deque>

#include "backend/cpu/check/findings.hpp"
#include "backend/cpu/check/regions.hpp"
#include "backend/cpu/collectives.hpp"
#include "backend/cpu/compiler/compiler.hpp"
#include "backend/cpu/image.hpp"
#include "backend/cpu/limits.hpp"
#include "backend/cpu/memory.hpp"
#include "backend/cpu/module.hpp"
#include "backend/cpu/pool.hpp"
#include "backend/cpu/queue.hpp"
#include "backend/cpu/textures.hpp"
#include "backend/sharing.hpp"
#include "support/environment.hpp"
#include "support/error.hpp"

namespace gpukit::backend::cpu {

namespace {

class CpuContext final : public Context {
 public:
  // With `findings`, it checks its work.
  explicit CpuContext(std::shared_ptr<check::Findings> findings) : findings_(std::move(findings)) {
    queues_->findings = findings_;
  }

  std::unique_ptr<Memory> allocate(gpukit_memory_kind kind, std::uint64_t size) override {
    if (kind == GPUKIT_MEMORY_SHAREABLE) return listed(Mapping::shareable(size));
    return findings_ ? check::allocate(kind, size) : cpu::allocate(kind, size);
  }
  std::unique_ptr<Memory> register_memory(void* host, std::uint64_t size,
                                          bool /*read_only*/) override {
    return adopt(cpu::register_memory(host, size), "a registered buffer");
  }
  std::unique_ptr<Memory> borrow_memory(std::uint64_t native, std::uint64_t size) override {
    return adopt(cpu::borrow_memory(native, size), "a borrowed buffer");
  }
  MemoryInfo memory_info() override { return cpu::memory_info(); }
  bool may_use_address(std::uint64_t address) override { return is_mapped(address, 1); }
  [[nodiscard]] std::shared_ptr<Checker> checker() const override { return findings_; }

  std::unique_ptr<Queue> create_queue(std::int32_t /*priority*/) override {
    return queues_->create_queue();
  }
  std::unique_ptr<Event> create_event(std::uint32_t flags) override {
    return queues_->create_event((flags & GPUKIT_EVENT_SHAREABLE) != 0 ? SharedEvent::create()
                                                                       : nullptr);
  }
  std::unique_ptr<Module> load(const compile::Image& image) override {
    return cpu::load(image, findings_ != nullptr);
  }
  void synchronize() override { queues_->synchronize(); }

  [[nodiscard]] bool reaches(const Context& other) const override {
    return dynamic_cast<const CpuContext*>(&other) != nullptr;
  }
  void enable_peer_access(Context& peer) override {
    if (!reaches(peer)) unsupported("access to the memory of another kind of device");
    if ((peer.checker() == nullptr) != (findings_ == nullptr)) {
      support::fail(GPUKIT_ERROR_UNSUPPORTED,
                    "only one of the two contexts checks its work; create both with "
                    "GPUKIT_CONTEXT_CHECK, or copy between them");
    }
  }

 private:
  friend class Mappings;

  [[nodiscard]] std::unique_ptr<Memory> listed(std::unique_ptr<Mapping> memory) const {
    if (findings_) memory->listing = check::list_allocation({memory->address, memory->size});
    return memory;
  }

  std::unique_ptr<Memory> adopt(std::unique_ptr<Memory> memory, const char* label) const {
    return findings_ ? check::adopt(std::move(memory), label) : std::move(memory);
  }

  std::shared_ptr<check::Findings> findings_;
  std::shared_ptr<QueueGroup> queues_ = std::make_shared<QueueGroup>();
};

class Mappings final : public VirtualMemory, public Sharing {
 public:
  std::unique_ptr<Memory> reserve(Context& context, std::uint64_t size) override {
    return its(context).listed(std::make_unique<Mapping>(size));
  }
  void grow(Memory& reserved, std::uint64_t size) override {
    static_cast<Mapping&>(reserved).grow(size);
  }

  support::Descriptor export_memory(const Memory& memory) override {
    return support::duplicate(static_cast<const Mapping&>(memory).file());
  }
  std::unique_ptr<Memory> import_memory(Context& context, int fd, std::uint64_t size) override {
    return its(context).adopt(Mapping::imported(fd, size), "an imported buffer");
  }
  support::Descriptor export_event(Event& event) override { return shared_part_of(event).share(); }
  std::unique_ptr<Event> import_event(Context& context, int fd) override {
    return its(context).queues_->create_event(std::make_shared<SharedEvent>(fd));
  }

 private:
  static CpuContext& its(Context& context) { return static_cast<CpuContext&>(context); }
};

class CpuDevice final : public Device {
 public:
  CpuDevice() {
    info_.name = "CPU (" + support::count_of(host_threads(), "thread") + ")";
    info_.vendor = "gpukit";
    info_.driver_version = std::to_string(gpukit_cpu::abi_version);
    info_.target = target;
    info_.memory_bytes = memory_info().total_bytes;
    info_.multiprocessors = host_threads();
    info_.warp_size = gpukit_cpu::warp_size;
    info_.max_threads_per_block = max_threads_per_block;
    info_.max_block = max_block;
    info_.max_grid = max_grid;
    info_.max_shared_bytes = max_shared_bytes;
  }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }

  [[nodiscard]] bool supports(gpukit_feature feature) const override {
    switch (feature) {
      case GPUKIT_FEATURE_CUDA_SOURCE:
      case GPUKIT_FEATURE_ADDRESSES:
      case GPUKIT_FEATURE_PINNED_MEMORY:
      case GPUKIT_FEATURE_PINNED_ARGUMENTS:
      case GPUKIT_FEATURE_MANAGED_MEMORY:
      case GPUKIT_FEATURE_REGISTERED_MEMORY:
      case GPUKIT_FEATURE_GLOBALS:
      case GPUKIT_FEATURE_CHECKING:
      case GPUKIT_FEATURE_OCCUPANCY:
      case GPUKIT_FEATURE_COOPERATIVE_LAUNCH:
      case GPUKIT_FEATURE_DEPENDENT_LAUNCH:
      case GPUKIT_FEATURE_UNCHECKED_LAUNCH: return true;
      default: return false;
    }
  }

  [[nodiscard]] Graphs* graphs() const override { return &cpu_graphs(); }
  [[nodiscard]] VirtualMemory* virtual_memory() const override {
    return &support::immortal<Mappings>();
  }
  [[nodiscard]] Sharing* sharing() const override { return &support::immortal<Mappings>(); }
  [[nodiscard]] Textures* textures() const override { return &cpu_textures(); }
  [[nodiscard]] Collectives* collectives() const override { return &cpu_collectives(); }

  std::shared_ptr<Context> create_context() override {
    return std::make_shared<CpuContext>(nullptr);
  }
  std::shared_ptr<Context> create_checking_context(bool same_value) override {
    return std::make_shared<CpuContext>(std::make_shared<check::Findings>(same_value));
  }

  [[nodiscard]] compile::Image read_image(std::string bytes) const override {
    auto image = unpack(bytes).image;
    image.bytes = std::move(bytes);
    return image;
  }

  [[nodiscard]] bool can_access(const Device& peer) const override {
    return &peer != this && dynamic_cast<const CpuDevice*>(&peer) != nullptr;
  }

 private:
  DeviceInfo info_;
};

unsigned device_count() {
  constexpr unsigned most = 64;
  const auto text = support::environment("GPUKIT_CPU_DEVICES").value_or("");
  if (text.empty()) return 1;
  unsigned count = 0;
  const char* const end = text.data() + text.size();
  if (std::from_chars(text.data(), end, count).ptr != end || count < 1 || count > most) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE,
                  "there is no CPU device, because GPUKIT_CPU_DEVICES is \"{}\"; set it to a "
                  "number from 1 to {}",
                  text, most);
  }
  return count;
}

class CpuPlatform final : public Platform {
 public:
  [[nodiscard]] gpukit_backend id() const override { return GPUKIT_BACKEND_CPU; }
  [[nodiscard]] std::string_view name() const override { return "cpu"; }

  std::vector<Device*> devices() override {
    std::vector<Device*> all(device_count());
    for (auto& device : all) device = &devices_.emplace_back();
    return all;
  }

  compile::Compiler* compiler(std::string_view wanted) override {
    return wanted == target ? &cpu::compiler() : nullptr;
  }

  std::vector<Dependency> dependencies() override { return {{"c++", describe_host_compiler}}; }

 private:
  std::deque<CpuDevice> devices_;
};

}  // namespace

Platform* platform() {
  return &support::immortal<CpuPlatform>();
}

}  // namespace gpukit::backend::cpu
