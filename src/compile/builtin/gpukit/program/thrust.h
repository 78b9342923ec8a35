// In place of Thrust's containers and algorithms: the parts for kernels that they would bring
// along.
#pragma once

#include <gpukit/program/standard.h>
#include <thrust/functional.h>
#include <thrust/pair.h>
#include <thrust/tuple.h>

// Thrust's own needs the C++ library.
THRUST_NAMESPACE_BEGIN
template <class T>
class device_ptr {
 public:
  using value_type = T;
  using reference = T&;
  using difference_type = ptrdiff_t;
  using raw_pointer = T*;

  device_ptr() = default;
  __device__ explicit device_ptr(T* address) : address_(address) {}
  template <class U>
  __device__ device_ptr(device_ptr<U> other) : address_(other.get()) {}

  __device__ T* get() const { return address_; }
  __device__ T* operator->() const { return address_; }
  __device__ T& operator*() const { return *address_; }
  __device__ T& operator[](ptrdiff_t i) const { return address_[i]; }
  __device__ device_ptr operator+(ptrdiff_t n) const { return device_ptr(address_ + n); }
  __device__ device_ptr operator-(ptrdiff_t n) const { return device_ptr(address_ - n); }
  __device__ ptrdiff_t operator-(device_ptr other) const { return address_ - other.address_; }

 private:
  T* address_ = nullptr;
};

template <class T>
__device__ device_ptr<T> device_pointer_cast(T* address) {
  return device_ptr<T>(address);
}

template <class T>
__device__ T* raw_pointer_cast(device_ptr<T> pointer) {
  return pointer.get();
}
THRUST_NAMESPACE_END
