// Shuffles, votes, matches and reductions among the 32 lanes of a warp.
#pragma once

namespace gpukit_cpu {

using Bits = unsigned long long;

// Small integers are promoted, as by CUDA's overloads; other types of up to 8 bytes stay.
template <class T>
struct Promote {
  using type = T;
};
#define GPUKIT_CPU_PROMOTE(T) \
  template <>                 \
  struct Promote<T> {         \
    using type = int;         \
  };
GPUKIT_CPU_PROMOTE(bool)
GPUKIT_CPU_PROMOTE(char)
GPUKIT_CPU_PROMOTE(signed char)
GPUKIT_CPU_PROMOTE(unsigned char)
GPUKIT_CPU_PROMOTE(short)
GPUKIT_CPU_PROMOTE(unsigned short)
#undef GPUKIT_CPU_PROMOTE

template <class T>
using Lane = If<sizeof(T) <= sizeof(Bits), typename Promote<T>::type>;

template <class T>
inline T shuffle(unsigned mask, T value, unsigned source, const char* file, unsigned line) {
  return bits_as<T>(wait(Reason::shuffle, file, line, mask, bits_as<Bits>(value), source).value);
}

// Every lane's value.
struct Gathered {
  Gathered(unsigned mask, Bits value, const char* file, unsigned line)
      : lanes(wait(Reason::gather, file, line, mask, value, 0, values).mask) {}

  unsigned equal_to(Bits value) const {
    unsigned found = 0;
    for (unsigned rest = lanes; rest != 0; rest &= rest - 1) {
      if (values[__builtin_ctz(rest)] == value) found |= rest & -rest;
    }
    return found;
  }

  template <class T, class Combine>
  T reduce(Combine combine) const {
    T result = bits_as<T>(values[__builtin_ctz(lanes)]);
    for (unsigned rest = lanes & (lanes - 1); rest != 0; rest &= rest - 1) {
      result = combine(result, bits_as<T>(values[__builtin_ctz(rest)]));
    }
    return result;
  }

  Bits values[warp_size];
  unsigned lanes;
};

}  // namespace gpukit_cpu

GPUKIT_CPU_AT_CALLER inline void __syncwarp(unsigned mask = ~0U, GPUKIT_CPU_SITE) {
#ifdef __GPUKIT_CHECK__
  if (mask != ~0U) gpukit_cpu::part_of_warp();
#endif
  gpukit_cpu::wait(gpukit_cpu::Reason::warp_barrier, file, line, mask);
}

inline unsigned __activemask(GPUKIT_CPU_SITE) {
  return gpukit_cpu::wait(gpukit_cpu::Reason::converge, file, line).mask;
}

inline unsigned __ballot_sync(unsigned mask, int predicate, GPUKIT_CPU_SITE) {
  return gpukit_cpu::wait(gpukit_cpu::Reason::vote, file, line, mask, predicate != 0).value;
}

inline int __any_sync(unsigned mask, int predicate, GPUKIT_CPU_SITE) {
  return __ballot_sync(mask, predicate, file, line) != 0;
}

inline int __all_sync(unsigned mask, int predicate, GPUKIT_CPU_SITE) {
  return __ballot_sync(mask, !predicate, file, line) == 0;
}

inline int __uni_sync(unsigned mask, int predicate, GPUKIT_CPU_SITE) {
  const auto vote = gpukit_cpu::wait(gpukit_cpu::Reason::vote, file, line, mask, predicate != 0);
  return vote.value == 0 || vote.value == vote.mask;
}

// `source` is in terms of this lane, and of the first and last lanes of its group of `width`.
#define GPUKIT_CPU_SHUFFLE(name, source)                                                    \
  template <class T>                                                                        \
  inline gpukit_cpu::Lane<T> name(unsigned mask, T value, unsigned operand, int width = 32, \
                                  GPUKIT_CPU_SITE) {                                        \
    const int lane = gpukit_cpu::lane(), by = operand % 32;                                 \
    const int first = lane & -width, last = first + width - 1;                              \
    return gpukit_cpu::shuffle<gpukit_cpu::Lane<T>>(mask, value, source, file, line);       \
  }
GPUKIT_CPU_SHUFFLE(__shfl_sync, first + (by & (last - first)))
GPUKIT_CPU_SHUFFLE(__shfl_up_sync, lane - by >= first ? lane - by : lane)
GPUKIT_CPU_SHUFFLE(__shfl_down_sync, lane + by <= last ? lane + by : lane)
GPUKIT_CPU_SHUFFLE(__shfl_xor_sync, (lane ^ by) <= last ? lane ^ by : lane)
#undef GPUKIT_CPU_SHUFFLE

template <class T>
inline unsigned __match_any_sync(unsigned mask, T value, GPUKIT_CPU_SITE) {
  const auto bits = gpukit_cpu::bits_as<gpukit_cpu::Bits>(value);
  return gpukit_cpu::Gathered(mask, bits, file, line).equal_to(bits);
}

template <class T>
inline unsigned __match_all_sync(unsigned mask, T value, int* all_equal, GPUKIT_CPU_SITE) {
  const auto bits = gpukit_cpu::bits_as<gpukit_cpu::Bits>(value);
  const gpukit_cpu::Gathered all(mask, bits, file, line);
  *all_equal = all.equal_to(bits) == all.lanes;
  return *all_equal ? mask : 0;
}

#define GPUKIT_CPU_REDUCE(name, T, combined)                                      \
  inline T name(unsigned mask, T value, GPUKIT_CPU_SITE) {                        \
    return gpukit_cpu::Gathered(mask, value, file, line).reduce<T>([](T a, T b) { \
      return combined;                                                            \
    });                                                                           \
  }
GPUKIT_CPU_REDUCE(__reduce_add_sync, int, a + b)
GPUKIT_CPU_REDUCE(__reduce_min_sync, int, a < b ? a : b)
GPUKIT_CPU_REDUCE(__reduce_max_sync, int, a < b ? b : a)
GPUKIT_CPU_REDUCE(__reduce_add_sync, unsigned, a + b)
GPUKIT_CPU_REDUCE(__reduce_min_sync, unsigned, a < b ? a : b)
GPUKIT_CPU_REDUCE(__reduce_max_sync, unsigned, a < b ? b : a)
GPUKIT_CPU_REDUCE(__reduce_and_sync, unsigned, (a & b))
GPUKIT_CPU_REDUCE(__reduce_or_sync, unsigned, a | b)
GPUKIT_CPU_REDUCE(__reduce_xor_sync, unsigned, a ^ b)
#undef GPUKIT_CPU_REDUCE
