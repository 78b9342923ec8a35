// Turns Python's objects into the arguments of a kernel.
#pragma once

#include <array>
#include <forward_list>
#include <span>
#include <string>
#include <vector>

#include "arrays.hpp"

namespace gpukit::python {

// Beside a CUstream, as in _arrays.py.
constexpr std::uint64_t no_stream = UINT64_MAX;
constexpr std::uint64_t host_stream = UINT64_MAX - 1;

using Objects = std::span<PyObject* const>;

struct Parameter {
  gpukit_parameter_info info;
  std::string label;              // "saxpy: argument 1 of 4"
  std::vector<Parameter> fields;  // an array has one

  // What it takes as an integer. The type is unknown if it takes none.
  gpukit_type integer_type = GPUKIT_TYPE_UNKNOWN;
  std::int64_t least = 0;
  std::uint64_t most = 0;
  std::uint64_t bits = 0;

  // What it takes as an array: a bit for each gpukit_type, and the bits that an address must lack.
  std::uint32_t elements = 0;
  std::uint32_t low_bits = 0;
};

std::vector<Parameter> parameters_of(gpukit_kernel kernel);

class Arguments {
 public:
  // `device` is the CUDA device whose arrays can go by their address, or -1. `kernel._adapt` turns
  // all else that is no number, tuple or handle into one.
  // NOLINTNEXTLINE(*-member-init): initialising would cost as much as the conversions
  Arguments(PyObject* kernel, int device) : kernel_(kernel), device_(device) {}

  // The library refuses a wrong number of them.
  std::span<const gpukit_arg> convert_all(Objects objects, std::span<const Parameter> parameters);
  // Returning it would go through a copy, which stalls the processor.
  void convert(PyObject* object, const Parameter& parameter, gpukit_arg& arg);

  // Those that went by their address, so that the library does not keep them alive.
  [[nodiscard]] Objects arrays() const { return {arrays_.data(), array_count_}; }

  // The current streams of the arrays' libraries, each with one such array.
  struct Stream {
    std::uint64_t native;
    PyObject* array;
  };
  [[nodiscard]] std::span<const Stream> streams() const { return {streams_.data(), stream_count_}; }
  bool on_host = false;  // whether an array is

 private:
  gpukit_arg adapt(PyObject* object, const Parameter& parameter);
  gpukit_arg convert_struct(PyObject* tuple, const Parameter& parameter);
  // Its address, or 0 if it cannot go by that.
  std::uint64_t take_array(PyObject* object, const Parameter& parameter);
  void note_stream(std::uint64_t its_stream, PyObject* array);
  gpukit_arg* room_for(std::size_t count);

  PyObject* kernel_;
  int device_;
  const Reader* latest_reader_ = nullptr;
  std::size_t used_ = 0;
  std::size_t array_count_ = 0;
  std::array<gpukit_arg, 32> room_;
  std::array<PyObject*, 32> arrays_;
  std::size_t stream_count_ = 0;
  std::array<Stream, 16> streams_;
  std::forward_list<std::vector<gpukit_arg>> more_room_;
  std::forward_list<Ref> adapted_;
  unsigned depth_ = 0;
};

}  // namespace gpukit::python
