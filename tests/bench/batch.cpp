// Batches, beside as many calls of cuLaunchKernel.
#include <map>
#include <random>

#include "rig.hpp"

namespace bench {
namespace {

constexpr std::size_t kernel_count = 4;
constexpr std::size_t argument_sets = 3;

// It takes saxpy's arguments, but waits for no load, so it is about as short as a kernel can be.
constexpr auto count_source = R"(
extern "C" __global__ void saxpy(float a, const float* x, float* y, int n) {
  if (threadIdx.x == 0) atomicAdd(y, 1.0f);
})";

// Which kernel each launch runs.
using Sequence = std::vector<std::size_t>;

// Two sets differ in every argument, and each adds 1 to its y.
struct Arguments {
  Arguments(const gpukit::Context& context, int set)
      : a(static_cast<float>(1 << set)),
        x(context, std::vector<float>(Rig::n, 1 / a)),
        y(context, std::vector<float>(Rig::n, 0.0F)),
        n(Rig::n + set),
        raw_x(x.untracked_address()),
        raw_y(y.untracked_address()) {}

  float a;
  gpukit::Buffer<float> x;
  gpukit::Buffer<float> y;
  int n;
  CUdeviceptr raw_x;
  CUdeviceptr raw_y;
  std::size_t launches = 0;
};

struct Case {
  const char* work;
  std::size_t launches;
  std::size_t sequences;  // in turn; 0 for a new one each time
  bool changes;
  bool to_completion;
  const char* source = count_source;
};

// What all cases share. Both sides use the one stream.
struct Shared {
  explicit Shared(const gpukit::Context& context) : stream(context) {
    for (const char* source : {count_source, saxpy_source}) {
      for (std::size_t i = 0; i < kernel_count; ++i)
        kernels[source].push_back(gpukit::Module::compile(context, source).kernel("saxpy"));
    }
  }

  gpukit::Stream stream;
  std::map<const char*, std::vector<gpukit::Kernel>> kernels;
};

class Sender {
 public:
  Sender(const gpukit::Context& context, const Shared& shared, const Case& what, unsigned seed)
      : what_(what),
        stream_(shared.stream),
        raw_(static_cast<CUstream>(stream_.native())),
        kernels_(shared.kernels.at(what.source)),
        random_(seed) {
    for (const auto& kernel : kernels_)
      functions_.push_back(static_cast<CUfunction>(kernel.native()));
    for (std::size_t set = 0; set < argument_sets; ++set) sets_.emplace_back(context, set);
    for (std::size_t i = 0; i < what.sequences; ++i) sequences_.push_back(draw());
  }

  double send(bool raw) {
    const Sequence sequence = sequences_.empty() ? draw() : sequences_[turn_ % sequences_.size()];
    const std::size_t first_set = what_.changes ? turn_ : 0;
    ++turn_;
    std::vector<Arguments*> arguments;
    for (std::size_t i = 0; i < sequence.size(); ++i) {
      ++arguments.emplace_back(&sets_[(first_set + i) % argument_sets])->launches;
    }
    const auto wait = [&] { raw ? cu().StreamSynchronize(raw_) : stream_.synchronize(); };
    const double taken = seconds([&] {
      raw ? launch_raw(sequence, arguments) : launch(sequence, arguments);
      if (what_.to_completion) wait();
    });
    wait();
    return taken;
  }

  void verify_results() const {
    for (const Arguments& set : sets_) {
      verify(set.y.read().front() == static_cast<float>(set.launches), what_.work);
    }
    const gpukit_batch_info sent = stream_.batch_info();
    verify(what_.changes ? sent.replayed == before_.replayed : sent.patched == before_.patched,
           what_.work);
  }

 private:
  Sequence draw() {
    Sequence sequence(what_.launches);
    std::ranges::generate(sequence, [&] { return random_() % kernel_count; });
    return sequence;
  }

  void launch(const Sequence& sequence, const std::vector<Arguments*>& arguments) const {
    stream_.batch([&] {
      for (std::size_t i = 0; i < sequence.size(); ++i) {
        const Arguments& set = *arguments[i];
        stream_.launch(kernels_[sequence[i]], gpukit::grid(1).block(Rig::n), set.a, set.x, set.y,
                       set.n);
      }
    });
  }

  void launch_raw(const Sequence& sequence, const std::vector<Arguments*>& arguments) const {
    for (std::size_t i = 0; i < sequence.size(); ++i) {
      Arguments& set = *arguments[i];
      std::array<void*, 4> values{&set.a, &set.raw_x, &set.raw_y, &set.n};
      cu().LaunchKernel(functions_[sequence[i]], 1U, 1U, 1U, unsigned{Rig::n}, 1U, 1U, 0U, raw_,
                        values.data(), nullptr);
    }
  }

  Case what_;
  const gpukit::Stream& stream_;
  CUstream raw_;
  const gpukit_batch_info before_ = stream_.batch_info();
  const std::vector<gpukit::Kernel>& kernels_;
  std::vector<CUfunction> functions_;
  std::vector<Arguments> sets_;
  std::vector<Sequence> sequences_;
  std::mt19937 random_;
  std::size_t turn_ = 0;
};

constexpr std::array cases{
    Case{"Batch of 50, every argument changed", 50, 1, true, false},
    Case{"Batch of 50, every argument changed, to completion", 50, 1, true, true},
    Case{"Batch of 50 saxpys, every argument changed, to completion", 50, 1, true, true,
         saxpy_source},
    Case{"Batch of 500, every argument changed", 500, 1, true, false},
    Case{"Batch of 50, unchanged", 50, 1, false, false},
    Case{"Batch of 50, every argument changed, 8 sequences in turn", 50, 8, true, false},
    Case{"Batch of 50, unchanged, 8 sequences in turn", 50, 8, false, false},
    Case{"Batch of 50 that never repeats", 50, 0, true, false},
    Case{"Batch of 5, every argument changed", 5, 1, true, false},
};

}  // namespace
}  // namespace bench

int main() {
  using namespace bench;
  return run_on_gpu([](const gpukit::Context& context) {
    const Shared shared{context};
    for (unsigned seed = 0; const Case& what : cases) {
      Sender ours{context, shared, what, ++seed};
      Sender theirs{context, shared, what, seed};
      report(what.work, "cuLaunchKernel", "us", 1e6,
             compare(500, [&] { return ours.send(false); }, [&] { return theirs.send(true); }));
      ours.verify_results();
      theirs.verify_results();
    }
  });
}
