// Shuffles, votes, matches and reductions within a warp, which is a wavefront or half of one.
//
// The lanes of a wavefront run in step, so a mask only says whose values count. All is made of
// __lane_id(), __ballot() and ds_bpermute, which the tests also play on the CPU device.
#pragma once

namespace gpukit_hip {

template <int lanes>
struct MaskOf {
  using type = unsigned;
};
template <>
struct MaskOf<64> {
  using type = unsigned long long;
};

// Small integers are promoted, as by CUDA's overloads.
template <class T>
__device__ T promoted(T);
__device__ int promoted(bool), promoted(char), promoted(signed char), promoted(unsigned char),
    promoted(short), promoted(unsigned short);

template <int lanes>
struct Warp {
  using Mask = typename MaskOf<lanes>::type;

  static __device__ int lane() { return __lane_id() % lanes; }
  static __device__ int first_lane() { return __lane_id() - lane(); }

  template <class Given>
  static __device__ Mask checked(Given mask) {
    static_assert(sizeof mask >= sizeof(Mask) || !__GPUKIT_LANES_STATED__,
                  "this mask has 32 bits, but a warp has 64 lanes here; give it 64 bits, or define "
                  "GPUKIT_WARP_SIZE as 32");
    static_assert(sizeof mask <= 4 || lanes == __GPUKIT_WAVEFRONT__ || __GPUKIT_LANES_STATED__,
                  "this mask has 64 bits, but a warp of CUDA source has 32 lanes; add "
                  "GPUKIT_WARP_SIZE=32 or 64 to the defines");
    return static_cast<Mask>(mask);
  }

  static __device__ Mask ballot(Mask mask, int predicate) {
    return static_cast<Mask>(__ballot(predicate) >> first_lane()) & mask;
  }

  template <class T>
  static __device__ T read(T value, int source) {
    int words[(sizeof value + 3) / 4] = {};
    __builtin_memcpy(words, &value, sizeof value);
    for (int& word : words) word = __builtin_amdgcn_ds_bpermute(4 * (first_lane() + source), word);
    __builtin_memcpy(static_cast<void*>(&value), words, sizeof value);
    return value;
  }

  // The lane that each kind of shuffle reads.
  static __device__ int at(int index, int width) {
    return (lane() & -width) + (index & (width - 1));
  }
  static __device__ int up(int by, int width) {
    return (lane() & (width - 1)) >= by ? lane() - by : lane();
  }
  static __device__ int down(int by, int width) {
    return (lane() & (width - 1)) + by < width ? lane() + by : lane();
  }
  static __device__ int across(int bits, int width) {
    return (lane() ^ bits) <= (lane() | (width - 1)) ? lane() ^ bits : lane();
  }

  // The lanes that have the same bits.
  template <class T>
  static __device__ Mask match(Mask mask, T value) {
    static_assert(sizeof value <= 8, "a match takes values of up to 8 bytes");
    unsigned long long bits = 0;
    __builtin_memcpy(&bits, &value, sizeof value);
    Mask same = ballot(mask, true);
    for (unsigned i = 0; i < 8 * sizeof value; ++i) {
      const bool own = (bits >> i & 1) != 0;
      const Mask ones = ballot(mask, own);
      same &= own ? ones : ~ones;
    }
    return same;
  }

  // After each step, the lanes of each aligned group all have its total.
  template <class T, class Combine>
  static __device__ T reduce(Mask mask, T value, Combine combine) {
    const Mask members = ballot(mask, true);
    for (int size = 1; size < lanes; size *= 2) {
      const Mask others = members & ((Mask{1} << size) - 1) << ((lane() ^ size) & -size);
      const T theirs = read(value, others != 0 ? __builtin_ctzll(others) : lane());
      if (others != 0) value = combine(value, theirs);
    }
    return value;
  }
};

}  // namespace gpukit_hip
