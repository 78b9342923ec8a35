#pragma once

#include <array>
#include <cstddef>
#include <type_traits>

#include "support/basics.hpp"

namespace gpukit::support {

// Uninitialised room for `size` elements: on the stack, unless there are unusually many.
template <class T, std::size_t OnStack = 32>
class Scratch : Immovable {
  static_assert(std::is_trivial_v<T>);

 public:
  // NOLINTBEGIN(*-member-init): initialising would cost as much as a launch
  explicit Scratch(std::size_t size) : data_(size > OnStack ? new T[size] : on_stack_.data()) {}
  ~Scratch() {
    if (data_ != on_stack_.data()) [[unlikely]]
      delete[] data_;
  }

  [[nodiscard]] T* data() const { return data_; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  std::array<T, OnStack> on_stack_;
  T* data_;
  // NOLINTEND(*-member-init)
};

}  // namespace gpukit::support
