// What gpukit uses of NCCL's ABI, so that building needs no nccl.h. A test compares the two.
#pragma once

#include <cstddef>

struct CUstream_st;
struct ncclComm;

namespace gpukit::backend::cuda::nccl {

// The first whose ncclCommAbort can be part of a group.
constexpr int least_version = 22200;
constexpr int least_version_for_fp8 = 22400;

using Comm = ncclComm*;
using Stream = CUstream_st*;

struct UniqueId {
  char bytes[128];
};

// NOLINTBEGIN(performance-enum-size): these are C's
enum class Result : unsigned {
  success = 0,
  invalid_argument = 4,
  invalid_usage = 5,
  in_progress = 7
};

enum class Type : unsigned { i8, u8, i32, u32, i64, u64, f16, f32, f64, bf16, f8_e4m3, f8_e5m2 };
enum class Op : unsigned { sum, product, max, min, average };
// NOLINTEND(performance-enum-size)

constexpr int no_color = -1;

// The names lack their "nccl".
#define GPUKIT_NCCL_FUNCTIONS(X)                                                    \
  X(GetVersion, Result(int*))                                                       \
  X(GetErrorString, const char*(Result))                                            \
  X(GetLastError, const char*(Comm))                                                \
  X(GetUniqueId, Result(UniqueId*))                                                 \
  X(CommInitRank, Result(Comm*, int, UniqueId, int))                                \
  X(CommSplit, Result(Comm, int, int, Comm*, void*))                                \
  X(CommAbort, Result(Comm))                                                        \
  X(CommDestroy, Result(Comm))                                                      \
  X(CommGetAsyncError, Result(Comm, Result*))                                       \
  X(CommCount, Result(Comm, int*))                                                  \
  X(CommUserRank, Result(Comm, int*))                                               \
  X(CommCuDevice, Result(Comm, int*))                                               \
  X(GroupStart, Result())                                                           \
  X(GroupEnd, Result())                                                             \
  X(AllReduce, Result(const void*, void*, std::size_t, Type, Op, Comm, Stream))     \
  X(Reduce, Result(const void*, void*, std::size_t, Type, Op, int, Comm, Stream))   \
  X(ReduceScatter, Result(const void*, void*, std::size_t, Type, Op, Comm, Stream)) \
  X(Broadcast, Result(const void*, void*, std::size_t, Type, int, Comm, Stream))    \
  X(AllGather, Result(const void*, void*, std::size_t, Type, Comm, Stream))         \
  X(Send, Result(const void*, std::size_t, Type, int, Comm, Stream))                \
  X(Recv, Result(void*, std::size_t, Type, int, Comm, Stream))

template <class Signature>
using Pointer = Signature*;

struct Functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `name`
#define GPUKIT_ENTRY(name, signature) Pointer<signature> name = nullptr;
  GPUKIT_NCCL_FUNCTIONS(GPUKIT_ENTRY)
#undef GPUKIT_ENTRY
};

}  // namespace gpukit::backend::cuda::nccl
