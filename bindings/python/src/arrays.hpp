// Other libraries' arrays.
#pragma once

#include "python.hpp"

namespace gpukit::python {

// A dense, writable array on a CUDA device. The type is unknown for anything else.
struct DeviceArray {
  std::uint64_t address = 0;
  gpukit_type type = GPUKIT_TYPE_UNKNOWN;
};

struct ExchangeTable;

// The short way to read the objects of one type, for PyTorch and CuPy. It only ever accepts:
// _arrays.py has the rules and messages.
struct Reader {
  static const Reader& of(PyTypeObject* type);

  [[nodiscard]] DeviceArray describe(PyObject* object, int device) const;
  // Of a library whose array was described.
  [[nodiscard]] std::uint64_t current_stream(int device) const;

  // At most one is set.
  const ExchangeTable* table = nullptr;
  PyObject* cupy_stream = nullptr;
};

}  // namespace gpukit::python
