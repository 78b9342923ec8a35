// Random programs, on which the checker must agree with a model that forgets nothing.
#include <algorithm>
#include <bitset>
#include <random>

#include "checking.hpp"

namespace {

// Each thread follows a list of its own. What a kernel could do decides how much the checker
// keeps, so there is one for each `Means`.
constexpr auto interpreter = R"(
enum Kind { read, write, add, add_in_block, barrier, warp_barrier, raise, await };
struct Step { unsigned kind, operand; };

template <int means>
__global__ void follow(const Step* steps, const int* starts, int* cells, int* flags, int* sums) {
  __shared__ int own[2];
  if (threadIdx.x < 2) own[threadIdx.x] = 0;
  __syncthreads();
  if (gridDim.x == 1) cells = own;
  const int self = blockIdx.x * 64 + threadIdx.x;
  for (int at = starts[self]; at < starts[self + 1]; ++at) {
    const unsigned kind = steps[at].kind, operand = steps[at].operand;
    if (kind == read) sums[self] += cells[operand];
    if (kind == write) cells[operand] = 1000 * (at + 1);
    if (kind == add) atomicAdd(cells + operand, 1);
    if (kind == add_in_block) atomicAdd_block(cells + operand, 1);
    if (kind == barrier) __syncthreads();
    if (kind == warp_barrier) __syncwarp(means == 0 ? ~0U : operand);
    if constexpr (means == 2) {
      if (kind == raise) __threadfence(), atomicExch(flags + operand, 1);
      while (kind == await && atomicAdd(flags + operand, 0) == 0) continue;
    }
  }
}
template __global__ void follow<0>(const Step*, const int*, int*, int*, int*);
template __global__ void follow<1>(const Step*, const int*, int*, int*, int*);
template __global__ void follow<2>(const Step*, const int*, int*, int*, int*);
)";

enum class Means : std::uint8_t { whole_barriers, masks, fences };

// A few threads use two words in bursts. Each access is ordered after all that it conflicts with,
// until one pair is left out.
class RandomProgram {
 public:
  enum Kind : std::uint8_t { read, write, add, add_in_block, barrier, warp_barrier, raise, await };
  struct Step {
    unsigned kind;
    unsigned operand;
  };
  static constexpr unsigned block_threads = 64;

  RandomProgram(unsigned seed, Means means) : random_(seed), means_(means) {
    blocks = means == Means::fences ? 1 + below(5) : 1 + below(8) / 7;
    lists.resize(std::size_t{blocks} * block_threads);
    known_.resize(lists.size());
    const unsigned warps = 1 + below(2);
    for (unsigned count = 4 + below(12); count > 0; --count) {
      actors_.push_back(below(blocks) * block_threads + below(warps) * 32 + below(32));
    }
    for (unsigned bursts = 2 + below(6); bursts > 0; --bursts) {
      const auto kind = static_cast<Kind>(below(4));
      const unsigned cell = below(4) / 3;
      for (unsigned count = kind == write ? 1 : below(16); count > 0 && !races; --count) {
        if (below(8) == 0) order(actor(), actor());
        access({actor(), kind, cell});
      }
    }
  }

  unsigned blocks = 0;
  unsigned flags = 0;
  std::vector<std::vector<Step>> lists;  // by thread
  bool races = false;

 private:
  struct Access {
    unsigned thread;
    Kind kind;
    unsigned cell;
  };

  unsigned below(std::size_t end) { return static_cast<unsigned>(random_() % end); }
  unsigned actor() { return actors_[below(actors_.size())]; }

  static bool conflict(const Access& a, const Access& b) {
    if (a.cell != b.cell) return false;
    if (a.kind < add || b.kind < add) return a.kind != read || b.kind != read;
    return (a.kind == add_in_block || b.kind == add_in_block) &&
           a.thread / block_threads != b.thread / block_threads;
  }

  [[nodiscard]] std::vector<unsigned> rivals_of(const Access& next) const {
    std::vector<unsigned> threads;
    for (std::size_t i = 0; i < accesses_.size(); ++i) {
      if (!known_[next.thread][i] && conflict(accesses_[i], next))
        threads.push_back(accesses_[i].thread);
    }
    return threads;
  }

  void access(const Access& next) {
    const std::vector<unsigned> rivals = rivals_of(next);
    const unsigned spared = !rivals.empty() && below(4) == 0 ? rivals[below(rivals.size())] : ~0U;
    for (const unsigned rival : rivals) {
      if (rival != spared && !order(rival, next.thread)) return;
    }
    races = !rivals_of(next).empty();
    known_[next.thread].set(accesses_.size());
    accesses_.push_back(next);
    lists[next.thread].push_back({next.kind, next.cell});
  }

  // No block waits for a later one, which might be slow to start.
  bool order(unsigned from, unsigned to) {
    const unsigned block = to / block_threads;
    if (from / block_threads > block) return false;
    if (means_ == Means::fences && (from / block_threads != block || below(8) != 0)) {
      lists[from].push_back({raise, flags});
      lists[to].push_back({await, flags++});
      known_[to] |= known_[from];
    } else if (from / 32 == to / 32) {
      const unsigned mask = 1U << from % 32 | 1U << to % 32 | 1U << actor() % 32;
      const unsigned lanes = means_ == Means::whole_barriers ? ~0U : mask;
      meet(to / 32 * 32, lanes, {warp_barrier, lanes});
    } else if (from / block_threads == block) {
      meet(block * block_threads, ~std::uint64_t{0}, {barrier, 0});
    } else {
      return false;
    }
    return true;
  }

  void meet(unsigned first, std::bitset<block_threads> members, Step step) {
    Known all;
    for (unsigned i = 0; i < block_threads; ++i) {
      if (members[i]) all |= known_[first + i];
    }
    for (unsigned i = 0; i < block_threads; ++i) {
      if (!members[i]) continue;
      known_[first + i] = all;
      lists[first + i].push_back(step);
    }
  }

  using Known = std::bitset<128>;  // which accesses are ordered before a thread's next

  std::mt19937 random_;
  Means means_;
  std::vector<unsigned> actors_;
  std::vector<Access> accesses_;
  std::vector<Known> known_;
};

std::string findings_in(const Checking& checking, const gpukit::Kernel& kernel,
                        const RandomProgram& program) {
  std::vector<RandomProgram::Step> steps;
  std::vector<int> starts{0};
  for (const auto& list : program.lists) {
    steps.insert(steps.end(), list.begin(), list.end());
    starts.push_back(static_cast<int>(steps.size()));
  }
  steps.emplace_back();
  const gpukit::Buffer<int> cells{checking.context, std::vector<int>(2)};
  const gpukit::Buffer<int> flags{checking.context, std::vector<int>(program.flags + 1)};
  const gpukit::Buffer<int> sums{checking.context, std::vector<int>(starts.size())};
  checking.stream.launch(kernel, gpukit::grid(program.blocks).block(RandomProgram::block_threads),
                         gpukit::Buffer{checking.context, steps},
                         gpukit::Buffer{checking.context, starts}, cells, flags, sums);
  return checking.take_messages();
}

}  // namespace

TEST_CASE("a random program has a finding just if it has a race") {
  const Checking checking;
  const auto module = gpukit::Module::compile(checking.context, interpreter);
  constexpr unsigned programs = 300;
  for (const Means means : {Means::whole_barriers, Means::masks, Means::fences}) {
    const auto kernel = module.kernel("follow<" + std::to_string(static_cast<int>(means)) + '>');
    unsigned racy = 0;
    for (unsigned seed = 0; seed < programs; ++seed) {
      const RandomProgram program{seed, means};
      const std::string found = findings_in(checking, kernel, program);
      CAPTURE(kernel.name(), seed, found);
      CHECK(!found.empty() == program.races);
      racy += program.races ? 1 : 0;
    }
    CAPTURE(kernel.name());
    CHECK(racy > programs / 20);
    CHECK(racy < programs - programs / 20);
  }
}
