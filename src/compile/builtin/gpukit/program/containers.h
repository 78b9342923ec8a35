// For the members of a class that kernels use too. They take the room that they take on the host,
// with libstdc++.
#pragma once

#if defined(__CUDACC_RTC__) || defined(__HIPCC_RTC__)
#ifdef __HIPCC_RTC__
#include <gpukit_hip/standard.h>
#endif

namespace std {

template <int Words>
class __host_object {
 public:
  __device__ __host_object() {}

 private:
  void* __words[Words];
};

// clang-format off
class string : __host_object<4> {};
template <class T> class vector : __host_object<3> {};
template <> class vector<bool> : __host_object<5> {};
template <class T> class list : __host_object<3> {};
template <class T> class deque : __host_object<10> {};
template <class T> class set : __host_object<6> {};
template <class T, class U> class map : __host_object<6> {};
template <class T> class unordered_set : __host_object<7> {};
template <class T, class U> class unordered_map : __host_object<7> {};
template <class T> class unique_ptr : __host_object<1> {};
template <class T> class shared_ptr : __host_object<2> {};
template <class T> class function : __host_object<4> {};
// clang-format on

}  // namespace std
#else
#include <deque>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>
#endif
