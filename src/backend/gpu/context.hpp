#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "backend/context.hpp"
#include "backend/gpu/device.hpp"
#include "backend/gpu/pool.hpp"
#include "backend/gpu/scopes.hpp"
#include "backend/gpu/stager.hpp"

namespace gpukit::backend::gpu {

class GpuContext : public Context, public std::enable_shared_from_this<GpuContext> {
 public:
  [[nodiscard]] const Driver& driver() const { return device_.driver(); }
  [[nodiscard]] CUcontext handle() const { return native_.get(); }
  [[nodiscard]] ContextRef ref() const { return {driver(), handle()}; }
  [[nodiscard]] GpuDevice& device() const { return device_; }
  Pool& pool() { return pool_; }
  Stager& stager() { return stager_; }
  // Enabling peer access between contexts does not cover mapped memory.
  struct {
    std::mutex mutex;
    std::set<CUdevice> peers;
    std::map<CUdeviceptr, std::size_t> sizes;
  } mapped;

  std::unique_ptr<Memory> allocate(gpukit_memory_kind kind, std::uint64_t size) override;
  std::unique_ptr<Memory> register_memory(void* host, std::uint64_t size, bool read_only) override;
  std::unique_ptr<Memory> borrow_memory(std::uint64_t native, std::uint64_t size) override;
  MemoryInfo memory_info() override;
  std::uint64_t pool_idle_bytes() override { return pool_.idle_bytes(); }
  void trim_pool(std::uint64_t keep_bytes) override { pool_.trim(keep_bytes); }
  bool may_use_address(std::uint64_t address) override;

  std::unique_ptr<Event> create_event(std::uint32_t flags) override;
  std::unique_ptr<Event> borrow_event(void* native) override;

  void drain() override;
  [[nodiscard]] bool reaches(const Context& other) const override;
  void enable_peer_access(Context& peer) override;
  std::uint64_t limit(gpukit_limit limit) override;
  void set_limit(gpukit_limit limit, std::uint64_t value) override;

  void push() override;
  void pop() override;
  void make_current() override;
  [[nodiscard]] void* native() const override { return handle(); }

 protected:
  // The last owner of `native` releases it.
  GpuContext(GpuDevice& device, std::shared_ptr<CUctx_st> native);

 private:
  GpuDevice& device_;
  std::shared_ptr<CUctx_st> native_;
  Pool pool_;
  Stager stager_;
};

using SharedContext = std::shared_ptr<GpuContext>;

inline SharedContext shared_context(Context& context) {
  return static_cast<GpuContext&>(context).shared_from_this();
}

}  // namespace gpukit::backend::gpu
