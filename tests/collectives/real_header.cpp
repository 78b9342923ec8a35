// gpukit's own declarations of NCCL, beside NVIDIA's.
#include "test.hpp"

#if __has_include(<nccl.h>)
#include <gpukit/collectives.h>
#include <nccl.h>

#include "backend/cuda/nccl/abi.hpp"

namespace {

namespace ours = gpukit::backend::cuda::nccl;

// NVIDIA's type as gpukit declares it.
template <class T>
struct Declared : std::type_identity<T> {};
template <class T>
struct Declared<T*> : std::type_identity<typename Declared<T>::type*> {};
template <class Result, class... Parameters>
struct Declared<Result(Parameters...)>
    : std::type_identity<typename Declared<Result>::type(typename Declared<Parameters>::type...)> {
};
template <>
struct Declared<ncclConfig_t> : std::type_identity<void> {};  // gpukit passes only null

template <class Theirs, class Ours>
struct Alike : std::type_identity<Ours> {
  static_assert(sizeof(Theirs) == sizeof(Ours) && alignof(Theirs) == alignof(Ours));
};
template <>
struct Declared<ncclResult_t> : Alike<ncclResult_t, ours::Result> {};
template <>
struct Declared<ncclDataType_t> : Alike<ncclDataType_t, ours::Type> {};
template <>
struct Declared<ncclRedOp_t> : Alike<ncclRedOp_t, ours::Op> {};
template <>
struct Declared<ncclUniqueId> : Alike<ncclUniqueId, ours::UniqueId> {};

template <class Enum>
void check_values(std::initializer_list<std::pair<Enum, unsigned>> pairs) {
  for (const auto& [own, real] : pairs) CHECK(static_cast<unsigned>(own) == real);
}

}  // namespace

TEST_CASE("gpukit's declarations of NCCL are those of nccl.h") {
#define GPUKIT_COMPARE(name, signature) \
  CHECK(std::is_same_v<Declared<decltype(nccl##name)>::type*, decltype(ours::Functions::name)>);
  GPUKIT_NCCL_FUNCTIONS(GPUKIT_COMPARE)

  using ours::Op;
  using ours::Result;
  using ours::Type;
  check_values<Result>({{Result::success, ncclSuccess},
                        {Result::invalid_argument, ncclInvalidArgument},
                        {Result::invalid_usage, ncclInvalidUsage},
                        {Result::in_progress, ncclInProgress}});
  check_values<Op>({{Op::sum, ncclSum},
                    {Op::product, ncclProd},
                    {Op::max, ncclMax},
                    {Op::min, ncclMin},
                    {Op::average, ncclAvg}});
  check_values<Type>({{Type::i8, ncclInt8},
                      {Type::u8, ncclUint8},
                      {Type::i32, ncclInt32},
                      {Type::u32, ncclUint32},
                      {Type::i64, ncclInt64},
                      {Type::u64, ncclUint64},
                      {Type::f16, ncclFloat16},
                      {Type::f32, ncclFloat32},
                      {Type::f64, ncclFloat64},
                      {Type::bf16, ncclBfloat16}});
#if NCCL_VERSION_CODE >= 22400
  check_values<Type>({{Type::f8_e4m3, ncclFloat8e4m3}, {Type::f8_e5m2, ncclFloat8e5m2}});
#endif
  CHECK(ours::no_color == NCCL_SPLIT_NOCOLOR);
  CHECK(sizeof(gpukit_communicator_id) == NCCL_UNIQUE_ID_BYTES);
}
#else
TEST_CASE("gpukit's declarations of NCCL are those of nccl.h") {
  SKIP("there is no nccl.h");
}
#endif
