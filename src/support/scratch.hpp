#pragma once

#include <array>
#include <cstddef>
#include <memory>
#include <type_traits>

#include "support/basics.hpp"

namespace gpukit::support {

// Uninitialised room for `size` elements: on the stack, unless there are unusually many.
template <class T, std::size_t OnStack = 32>
class Scratch : Immovable {
  static_assert(std::is_trivial_v<T>);

 public:
  // NOLINTBEGIN(*-member-init, *-avoid-c-arrays): initialising would cost as much as a launch
  explicit Scratch(std::size_t size)
      : on_heap_(size > OnStack ? new T[size] : nullptr),
        data_(on_heap_ ? on_heap_.get() : on_stack_.data()) {}

  [[nodiscard]] T* data() const { return data_; }
  T& operator[](std::size_t index) const { return data_[index]; }

 private:
  std::array<T, OnStack> on_stack_;
  std::unique_ptr<T[]> on_heap_;
  T* data_;
  // NOLINTEND(*-member-init, *-avoid-c-arrays)
};

}  // namespace gpukit::support
