#include "backend/cpu/module.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

#include "backend/cpu/check/code.hpp"
#include "backend/cpu/image.hpp"
#include "backend/cpu/limits.hpp"
#include "backend/cpu/memory.hpp"
#include "backend/cpu/pool.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "support/log.hpp"

namespace gpukit::backend::cpu {

namespace {

// A shared object in a file that is only in memory, so it needs no writable or executable folder.
class SharedObject : support::Immovable {
 public:
  explicit SharedObject(std::string_view bytes) : file_(memfd_create("gpukit", MFD_CLOEXEC)) {
    if (!file_) support::fail_errno(errno, "create a file in memory for a CPU module");
    if (!support::write_all(file_.get(), bytes)) support::fail_errno(errno, "write a CPU module");
    // Not /proc/self, since a debugger opens this name too.
    std::array<char, 32> process{};
    if (readlink("/proc/self", process.data(), process.size() - 1) < 0) {
      support::fail_errno(errno, "read /proc/self, through which CPU modules are loaded");
    }
    path_ = support::format("/proc/{}/fd/{}", process.data(), file_.get());
    errno = 0;
    handle_ = dlopen(path_.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ == nullptr) {
      const char* why = dlerror();  // NOLINT(concurrency-mt-unsafe): it is per thread
      if (errno == EMFILE || errno == ENFILE || errno == ENOMEM) {
        support::fail_errno(errno, "load a CPU module");
      }
      support::fail(GPUKIT_ERROR_INVALID_IMAGE,
                    "the CPU image does not load on this system ({}); compile its source here",
                    why);
    }
    const link_map* map = nullptr;
    dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&map));
    base_ = map->l_addr;
  }

  ~SharedObject() {
    dlclose(handle_);
    // If the loader kept it, its name must never come to mean another module.
    if (dlopen(path_.c_str(), RTLD_NOW | RTLD_NOLOAD) != nullptr) file_.release();
  }

  [[nodiscard]] std::uint64_t base() const { return base_; }

 private:
  support::Descriptor file_;
  std::string path_;
  void* handle_ = nullptr;
  std::uint64_t base_ = 0;
};

class LoadedModule final : public Module {
 public:
  LoadedModule(Program program, bool checked)
      : program_(std::move(program)), code_(program_.shared_object) {
    release_blocks = false;
    auto bytes = std::exchange(program_.shared_object, {});
    if (!checked) return;
    checked_ = std::make_shared<check::Code>(std::move(bytes), code_.base());
    if (checked_->hooks() != nullptr || kernels().empty()) return;
    support::warn(
        "{} and the other kernels of its image are not checked; compile the image with "
        "GPUKIT_COMPILE_CHECK, or `gpukit compile --check`",
        kernels().front().name);
  }

  ~LoadedModule() override {
    if (checked_) checked_->unload();
  }

  [[nodiscard]] std::span<const compile::Kernel> kernels() const override {
    return program_.image.kernels;
  }

  std::unique_ptr<backend::Function> function(std::size_t index) override {
    const auto& kernel = program_.image.kernels.at(index);
    const auto& facts = program_.kernels.at(index);
    return std::make_unique<Function>(
        kernel, reinterpret_cast<gpukit_cpu::Run>(pointer_to(code_.base() + facts.run_offset)),
        facts.prints != 0, facts.traits,
        FunctionInfo{.parameters = kernel.parameters,
                     .max_threads_per_block = facts.max_threads,
                     .static_shared_bytes = facts.static_shared_bytes,
                     .max_dynamic_shared_bytes = max_shared_bytes - facts.static_shared_bytes},
        checked_);
  }

  std::unique_ptr<Memory> global(const std::string& symbol) override {
    const auto& names = program_.image.globals;
    const auto found = std::ranges::find(names, symbol, &compile::Symbol::symbol);
    if (found == names.end()) return nullptr;
    const auto [offset, size] = program_.globals[static_cast<std::size_t>(found - names.begin())];
    // One that was declared const is in read-only pages, but any buffer can be written.
    const auto address = code_.base() + offset;
    const auto slack = address % static_cast<std::uint64_t>(getpagesize());
    if (mprotect(pointer_to(address - slack), size + slack, PROT_READ | PROT_WRITE) != 0) {
      support::fail_errno(errno, "make " + found->name + " writable");
    }
    return borrow_memory(address, size);
  }

 private:
  Program program_;
  SharedObject code_;
  std::shared_ptr<check::Code> checked_;
};

}  // namespace

Shape Function::suggest_shape(std::uint32_t /*shared_bytes*/) {
  return {std::min(256U, info_.max_threads_per_block), host_threads()};
}

// Each CPU runs one block at a time.
std::uint32_t Function::occupancy(std::uint32_t block_threads, std::uint32_t shared_bytes) {
  return block_threads <= info_.max_threads_per_block &&
                 shared_bytes <= info_.max_dynamic_shared_bytes
             ? 1
             : 0;
}

std::uint64_t Function::cooperative_blocks(std::uint32_t block_threads) {
  return std::max<std::uint64_t>(max_resident_blocks(block_threads), host_threads());
}

std::unique_ptr<Module> load(const compile::Image& image, bool checked) {
  return std::make_unique<LoadedModule>(unpack(image.bytes), checked);
}

}  // namespace gpukit::backend::cpu
