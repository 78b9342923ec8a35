// Cooperative groups: the block, its tiles of up to a warp, coalesced lanes, and the grid.
// AMD's GPUs take this header too: see gpukit_hip/shared.h.
#pragma once

namespace cooperative_groups {

class thread_block {
 public:
  // With no line, since its callers may diverge.
  static void sync() { __syncthreads(nullptr, 0); }
  static unsigned thread_rank() { return gpukit_cpu::thread_rank(); }
  static unsigned num_threads() { return blockDim.x * blockDim.y * blockDim.z; }
  static unsigned size() { return num_threads(); }
  static dim3 group_index() { return blockIdx; }
  static dim3 thread_index() { return threadIdx; }
  static dim3 dim_threads() { return blockDim; }
  static dim3 group_dim() { return blockDim; }
};

inline thread_block this_thread_block() {
  return {};
}

// Only tiles wider than a warp would use it.
template <unsigned = 1024>
struct block_tile_memory {};

template <unsigned threads>
thread_block this_thread_block(block_tile_memory<threads>&) {
  return {};
}

class grid_group {
 public:
  using Count = unsigned long long;

  static void sync(GPUKIT_CPU_SITE) { gpukit_cpu::sync_grid(file, line); }
  static bool is_valid() { return gpukit_cpu::is_cooperative(); }
  static dim3 block_index() { return blockIdx; }
  static dim3 dim_blocks() { return gridDim; }
  static dim3 group_dim() { return gridDim; }
  static Count num_blocks() { return Count{gridDim.x} * gridDim.y * gridDim.z; }
  static Count num_threads() { return num_blocks() * thread_block::size(); }
  static Count size() { return num_threads(); }
  static Count block_rank() {
    return blockIdx.x + gridDim.x * (blockIdx.y + Count{gridDim.y} * blockIdx.z);
  }
  static Count thread_rank() {
    return block_rank() * thread_block::size() + thread_block::thread_rank();
  }
};

inline grid_group this_grid() {
  return {};
}

// Any lanes of one warp, ranked in order. Tiles are built on it.
class coalesced_group {
 public:
  explicit coalesced_group(unsigned lanes, unsigned meta_rank = 0, unsigned meta_size = 1)
      : lanes_(lanes), meta_rank_(meta_rank), meta_size_(meta_size) {}

  void sync() const { __syncwarp(lanes_, nullptr, 0); }
  unsigned num_threads() const { return __popc(lanes_); }
  unsigned size() const { return num_threads(); }
  unsigned thread_rank() const { return __popc(lanes_ & ((1U << gpukit_cpu::lane()) - 1)); }
  unsigned meta_group_rank() const { return meta_rank_; }
  unsigned meta_group_size() const { return meta_size_; }

  template <class T>
  T shfl(T value, unsigned rank) const {
    const unsigned source = lane_of(rank % size());
    for (size_t at = 0; at < sizeof value; at += 8) {
      char* const part = reinterpret_cast<char*>(&value) + at;
      const size_t bytes = sizeof value - at < 8 ? sizeof value - at : 8;
      gpukit_cpu::Bits bits = 0;
      __builtin_memcpy(&bits, part, bytes);
      bits = gpukit_cpu::shuffle(lanes_, bits, source, nullptr, 0);
      __builtin_memcpy(part, &bits, bytes);
    }
    return value;
  }

  template <class T>
  T shfl_up(T value, unsigned by) const {
    return shfl(value, by <= thread_rank() ? thread_rank() - by : thread_rank());
  }

  template <class T>
  T shfl_down(T value, unsigned by) const {
    return shfl(value, by < size() - thread_rank() ? thread_rank() + by : thread_rank());
  }

  int any(int predicate) const { return __any_sync(lanes_, predicate, nullptr, 0); }
  int all(int predicate) const { return __all_sync(lanes_, predicate, nullptr, 0); }
  unsigned ballot(int predicate) const {
    return as_ranks(__ballot_sync(lanes_, predicate, nullptr, 0));
  }

  template <class T>
  unsigned match_any(T value) const {
    return as_ranks(__match_any_sync(lanes_, value, nullptr, 0));
  }

  template <class T>
  unsigned match_all(T value, int& all_equal) const {
    return as_ranks(__match_all_sync(lanes_, value, &all_equal, nullptr, 0));
  }

  unsigned lanes() const { return lanes_; }

  // The lanes of this rank and above.
  unsigned from_rank(unsigned rank) const {
    unsigned rest = lanes_;
    while (rank-- > 0) rest &= rest - 1;
    return rest;
  }

 private:
  unsigned lane_of(unsigned rank) const {
    const unsigned first = __builtin_ctz(lanes_), run = lanes_ >> first;
    return (run & (run + 1)) == 0 ? first + rank : __builtin_ctz(from_rank(rank));
  }

  unsigned as_ranks(unsigned lanes) const {
    unsigned ranks = 0;
    for (unsigned rest = lanes_, rank = 0; rest != 0; rest &= rest - 1, ++rank) {
      if (lanes & rest & -rest) ranks |= 1U << rank;
    }
    return ranks;
  }

  unsigned lanes_, meta_rank_, meta_size_;
};

inline coalesced_group coalesced_threads(GPUKIT_CPU_SITE) {
  return coalesced_group{__activemask(file, line)};
}

template <class Parent>
coalesced_group tiled_partition(const Parent& parent, unsigned size) {
  if (size == 0 || size > 32 || (size & (size - 1)) != 0) {
    gpukit_cpu::fail("a tile's size must be a power of two up to 32", "", nullptr, 0);
  }
  const unsigned tile = parent.thread_rank() / size;
  const unsigned tiles = (parent.size() + size - 1) / size;
  if constexpr (gpukit_cpu::same<Parent, coalesced_group>) {
    return coalesced_group{parent.from_rank(tile * size) & ~parent.from_rank(tile * size + size),
                           tile, tiles};
  } else {
    return coalesced_group{~0U >> (32 - size) << (gpukit_cpu::lane() & -size), tile, tiles};
  }
}

template <unsigned Size, class Parent = void>
class thread_block_tile;

template <unsigned Size>
class thread_block_tile<Size, void> : public coalesced_group {
  static_assert(Size <= 32, "gpukit_cpu: tiles wider than a warp");

 public:
  explicit thread_block_tile(coalesced_group group) : coalesced_group(group) {}

  static constexpr unsigned num_threads() { return Size; }
  static constexpr unsigned size() { return Size; }
  static unsigned thread_rank() { return gpukit_cpu::lane() % Size; }

  template <class T>
  T shfl_xor(T value, unsigned bits) const {
    return shfl(value, bits % 32 < Size ? thread_rank() ^ bits % 32 : thread_rank());
  }
};

template <unsigned Size, class Parent>
class thread_block_tile : public thread_block_tile<Size> {
 public:
  using thread_block_tile<Size>::thread_block_tile;
};

template <unsigned Size, class Parent>
thread_block_tile<Size, Parent> tiled_partition(const Parent& parent) {
  return thread_block_tile<Size, Parent>{tiled_partition(parent, Size)};
}

inline thread_block_tile<1> this_thread() {
  return thread_block_tile<1>{coalesced_group{1U << gpukit_cpu::lane()}};
}

template <class Label>
coalesced_group labeled_partition(const coalesced_group& parent, Label label) {
  const unsigned lanes = __match_any_sync(parent.lanes(), label, nullptr, 0);
  const unsigned first = lanes & -lanes;
  const unsigned firsts =
      __ballot_sync(parent.lanes(), first == 1U << gpukit_cpu::lane(), nullptr, 0);
  return coalesced_group(lanes, __popc(firsts & (first - 1)), __popc(firsts));
}

inline coalesced_group binary_partition(const coalesced_group& parent, bool predicate) {
  const unsigned lanes = __match_any_sync(parent.lanes(), predicate, nullptr, 0);
  return lanes == parent.lanes() ? coalesced_group{lanes} : coalesced_group{lanes, predicate, 2};
}

// The block, or some lanes.
class thread_group {
 public:
  thread_group(thread_block) : lanes_(0) {}
  thread_group(const coalesced_group& lanes) : lanes_(lanes) {}

  void sync() const { whole() ? thread_block::sync() : lanes_.sync(); }
  unsigned num_threads() const { return whole() ? thread_block::size() : lanes_.size(); }
  unsigned size() const { return num_threads(); }
  unsigned thread_rank() const {
    return whole() ? thread_block::thread_rank() : lanes_.thread_rank();
  }

 private:
  bool whole() const { return lanes_.lanes() == 0; }

  coalesced_group lanes_;
};

template <class Group>
void sync(const Group& group) {
  group.sync();
}

template <class Group, class Function, class... Arguments>
void invoke_one(const Group& group, Function&& function, Arguments&&... arguments) {
  if (group.thread_rank() == 0) function(static_cast<Arguments&&>(arguments)...);
}

template <class Function, class... Arguments>
auto invoke_one_broadcast(const coalesced_group& group, Function&& function,
                          Arguments&&... arguments) {
  decltype(function(static_cast<Arguments&&>(arguments)...)) result{};
  if (group.thread_rank() == 0) result = function(static_cast<Arguments&&>(arguments)...);
  return group.shfl(result, 0);
}

// clang-format off
template <class T> struct plus { T operator()(T a, T b) const { return a + b; } };
template <class T> struct less { T operator()(T a, T b) const { return b < a ? b : a; } };
template <class T> struct greater { T operator()(T a, T b) const { return a < b ? b : a; } };
template <class T> struct bit_and { T operator()(T a, T b) const { return a & b; } };
template <class T> struct bit_or { T operator()(T a, T b) const { return a | b; } };
template <class T> struct bit_xor { T operator()(T a, T b) const { return a ^ b; } };
// clang-format on

template <class T, class Combine = plus<T>>
T inclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  for (unsigned by = 1; by < group.size(); by *= 2) {
    const T earlier = group.shfl_up(value, by);
    if (group.thread_rank() >= by) value = combine(earlier, value);
  }
  return value;
}

template <class T, class Combine = plus<T>>
T exclusive_scan(const coalesced_group& group, T value, Combine combine = {}) {
  const T earlier = group.shfl_up(inclusive_scan(group, value, combine), 1);
  return group.thread_rank() == 0 ? T{} : earlier;
}

template <class T, class Combine>
T reduce(const coalesced_group& group, T value, Combine combine) {
  return group.shfl(inclusive_scan(group, value, combine), group.size() - 1);
}

}  // namespace cooperative_groups
