#pragma once

#include "device.hpp"

// A context of its own on the CPU device, so that a fault ends nothing else.
struct Cpu {
  [[nodiscard]] gpukit::Module compile(std::string_view source,
                                       const gpukit::CompileOptions& options = {}) const {
    return gpukit::Module::compile(context, source, options);
  }

  // What a kernel's one thread writes through its one parameter.
  [[nodiscard]] int result_of(const gpukit::Module& module, const std::string& kernel = "k") const {
    const gpukit::Buffer<int> out{context, std::vector{0}};
    stream.launch(module.kernel(kernel), gpukit::grid(1).block(1), out);
    return out.read()[0];
  }

  gpukit::Context context{gpukit::Device::find("cpu"), GPUKIT_CONTEXT_PRIVATE};
  gpukit::Stream stream{context};
};
