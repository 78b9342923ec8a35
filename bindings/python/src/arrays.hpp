// Other libraries' arrays.
#pragma once

#include <optional>

#include "python.hpp"

namespace gpukit::python {

// A dense, writable array on a CUDA device.
struct DeviceArray {
  std::uint64_t address;
  gpukit_type type;
  std::uint64_t stream;  // its library's current one
};

// The short way, for PyTorch and CuPy. It only ever accepts: _arrays.py has the rules and messages.
// One serves one launch.
class QuickReader {
 public:
  // It accepts nothing for a device of -1.
  explicit QuickReader(int device) : device_(device) {}

  std::optional<DeviceArray> describe(PyObject* object);

 private:
  int device_;
  const void* library_ = nullptr;  // of the latest array
  std::uint64_t stream_ = 0;       // that library's current one
};

}  // namespace gpukit::python
