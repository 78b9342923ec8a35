#include "backend/hip/platform.hpp"

#include "backend/hip/compiler/compiler.hpp"
#include "backend/hip/compiler/hiprtc.hpp"
#include "backend/hip/device.hpp"
#include "backend/hip/driver/driver.hpp"

namespace gpukit::backend::hip {
namespace {

class HipPlatform final : public Platform {
 public:
  [[nodiscard]] gpukit_backend id() const override { return GPUKIT_BACKEND_HIP; }
  [[nodiscard]] std::string_view name() const override { return "hip"; }

  std::vector<Device*> devices() override {
    std::vector<Device*> found;
    for (const CUcontext context : driver().contexts)
      found.push_back(
          devices_.emplace_back(std::make_unique<HipDevice>(driver().ordinal_of(context))).get());
    return found;
  }

  compile::Compiler* compiler(std::string_view target) override { return compiler_for(target); }

  std::vector<Dependency> dependencies() override {
    return {{"hip-runtime", [] { return Dependency::Found{open_api().version, open_api().path}; }},
            {"hiprtc",
             [] { return Dependency::Found{hiprtc_version(), hiprtc_files().library.path}; }}};
  }

 private:
  std::vector<std::unique_ptr<HipDevice>> devices_;
};

}  // namespace

Platform& platform() {
  return support::immortal<HipPlatform>();
}

}  // namespace gpukit::backend::hip
