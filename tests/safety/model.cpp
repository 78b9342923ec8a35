// Random creates, launches, copies and destroys on several streams and threads, against a model on
// the host. Nothing waits before a destroy, so memory that is reused early shows as wrong words.
#include <array>
#include <future>
#include <mutex>
#include <random>

#include "driver/control.hpp"
#include "fixtures.hpp"

using namespace gpukit;

namespace {

constexpr auto source = R"(
__global__ void mix(unsigned* to, const unsigned* from, unsigned salt, int n, unsigned nap) {
  if (nap != 0 && threadIdx.x == 0) __nanosleep(nap);
  for (int i = threadIdx.x; i < n; i += blockDim.x) to[i] = to[i] * 31 + from[i] + salt;
})";

// The same for the test driver.
bool mix_on_driver(const test::driver::KernelCall& call) {
  static unsigned polls = 0;
  if (call.get<unsigned>(4) != 0 && ++polls % 16 != 0) return false;
  auto* to = call.get<unsigned*>(0);
  for (int i = 0; i < call.get<int>(3); ++i) {
    to[i] = to[i] * 31 + call.get<unsigned*>(1)[i] + call.get<unsigned>(2);
  }
  return true;
}

constexpr int no_stream = -1;

struct Item {
  Buffer<unsigned> buffer;
  std::vector<unsigned> model;
  int last_stream = no_stream;   // of this thread
  std::shared_ptr<Event> after;  // if it was last used on a stream that this thread does not have
};

// Where threads leave buffers for each other.
struct Exchange {
  std::mutex mutex;
  std::vector<Item> items;
};

class Actor {
 public:
  Actor(const Context& context, const Image& image, Exchange& exchange, unsigned seed,
        gpukit_memory_kind rare_memory, bool batches)
      : context_(context),
        image_(image),
        exchange_(exchange),
        random_(seed),
        rare_memory_(rare_memory),
        batches_(batches) {
    for (Stream& stream : streams_) stream = Stream{context};
    reload();
  }

  // Returns the number of wrong words.
  long run(long operations) {
    for (long i = 0; i < operations; ++i) step();
    for (Item& item : items_) verify(item);
    if (batches_ && operations > 1000 && patched_ == 0)
      throw std::logic_error("no batch was patched");
    return wrong_;
  }

 private:
  std::size_t below(std::size_t bound) { return random_() % bound; }

  void step() {
    const std::size_t dice = below(10'000);
    if (items_.size() < 4 || (dice < 1700 && items_.size() < 24)) return create();
    std::swap(items_[below(items_.size())], items_.back());
    Item& item = items_.back();
    Item& other = items_[below(items_.size() - 1)];
    if (dice < 3200) return items_.pop_back();
    if (dice < 3700) return burst(item, other);
    if (dice < 4000) return open_or_close_batch();
    if (dice < 6700) return mix(item, other);
    if (dice < 8200) return copy(item, other);
    if (dice < 8700) return overwrite(item);
    if (dice < 9400) return verify(item);
    if (dice < 9600) return narrow(item);
    if (dice < 9900) return trade();
    if (dice < 9996) return replace_stream();
    if (dice < 9998) return reload();
    context_.trim();
  }

  // A stream on which the items' earlier work comes first.
  const Stream& stream_for(std::initializer_list<Item*> items, int index = no_stream) {
    if (index == no_stream) index = static_cast<int>(below(streams_.size()));
    const Stream& stream = streams_.at(index);
    for (Item* item : items) {
      if (item->last_stream != index) leave_stream(*item);
      if (item->after) stream.wait(*std::exchange(item->after, nullptr));
      item->last_stream = index;
    }
    return stream;
  }

  void leave_stream(Item& item) {
    if (item.last_stream == no_stream) return;
    item.after = std::make_shared<Event>(streams_.at(item.last_stream).record());
    item.last_stream = no_stream;
  }

  void create() {
    Item item;
    item.model.resize(std::size_t{100} << 2 * below(3), static_cast<unsigned>(random_()));
    const std::size_t dice = below(1000);
    const auto index = static_cast<int>(below(streams_.size()));
    BufferOptions options;
    if (dice < 400) options.stream = streams_.at(index);
    if (dice >= 800) options.memory = GPUKIT_MEMORY_PINNED;
    if (dice >= 990) options.memory = rare_memory_;
    item.buffer = Buffer<unsigned>{context_, item.model.size(), options};
    stream_for({&item}, index).fill(item.buffer, item.model.front());
    items_.push_back(std::move(item));
  }

  // The same dice fall with and without batches, so that the operations are the same.
  void open_or_close_batch() {
    const std::size_t index = below(streams_.size());
    const bool opens = below(3) == 0;
    if (!batches_) return;
    if (opens) {
      check(gpukit_stream_begin_batch(streams_.at(index).handle()));
      ++open_batches_.at(index);
    } else if (open_batches_.at(index) > 0) {
      check(gpukit_stream_end_batch(streams_.at(index).handle()));
      --open_batches_.at(index);
    }
  }

  // One of a few sequences, so that they repeat with other buffers and values.
  void burst(Item& one, Item& other) {
    const Stream& stream = stream_for({&one, &other});
    const auto work = [&, length = 1 + below(3)] {
      for (std::size_t i = 0; i < length; ++i) {
        Item scratch{Buffer<unsigned>::on_stream(context_, one.model.size(), stream),
                     one.model,
                     one.last_stream,
                     {}};
        stream.copy(scratch.buffer, one.buffer);
        mix(scratch, other, one.last_stream);
        mix(one, scratch, one.last_stream);
      }
    };
    batches_ ? stream.batch(work) : work();
  }

  void mix(Item& to, Item& from, int index = no_stream) {
    const std::size_t n = std::min(to.model.size(), from.model.size());
    const auto salt = static_cast<unsigned>(random_());
    const unsigned nap = below(8) == 0 ? 100'000 : 0;  // lets the streams drift apart
    stream_for({&to, &from}, index)
        .launch(mix_, grid(1).block(32), to.buffer, from.buffer, salt, static_cast<int>(n), nap);
    for (std::size_t i = 0; i < n; ++i) to.model[i] = to.model[i] * 31 + from.model[i] + salt;
  }

  void copy(Item& to, Item& from) {
    const std::size_t n = 1 + below(std::min(to.model.size(), from.model.size()));
    const std::size_t at = below(to.model.size() - n + 1);
    if (below(8) == 0) {
      to.buffer.copy_from(from.buffer.view(0, n), gpukit::at(at));
    } else {
      stream_for({&to, &from}).copy(to.buffer, from.buffer.view(0, n), gpukit::at(at));
    }
    std::copy_n(from.model.data(), n, &to.model[at]);
  }

  void overwrite(Item& item) {
    for (unsigned& word : item.model) word = word * 7 + 1;
    if (below(2) == 0) return item.buffer.write(item.model);
    stream_for({&item}).write(item.buffer, item.model);
  }

  void verify(Item& item) {
    const auto words = below(2) == 0 ? item.buffer.read() : stream_for({&item}).read(item.buffer);
    for (std::size_t i = 0; i < words.size(); ++i) wrong_ += words[i] != item.model[i] ? 1 : 0;
  }

  // Only the view is left to keep the memory.
  void narrow(Item& item) {
    const std::size_t cut = below(item.model.size());
    item.buffer = item.buffer.view(cut, item.model.size() - cut);
    item.model.erase(item.model.begin(), item.model.begin() + static_cast<long>(cut));
  }

  void trade() {
    leave_stream(items_.back());
    const std::scoped_lock lock{exchange_.mutex};
    if (exchange_.items.size() >= 8) return std::swap(items_.back(), exchange_.items[below(8)]);
    exchange_.items.push_back(std::move(items_.back()));
    items_.pop_back();
  }

  void replace_stream() {
    const auto index = static_cast<int>(below(streams_.size()));
    for (Item& item : items_) {
      if (item.last_stream == index) leave_stream(item);
    }
    patched_ += streams_.at(index).batch_info().patched;
    streams_.at(index) = Stream{context_};
    open_batches_.at(index) = 0;
  }

  void reload() { mix_ = Module::load(context_, image_).kernel("mix"); }

  const Context& context_;
  const Image& image_;
  Exchange& exchange_;
  std::mt19937 random_;
  gpukit_memory_kind rare_memory_;
  bool batches_;
  std::array<Stream, 3> streams_;
  std::array<int, 3> open_batches_{};
  std::uint64_t patched_ = 0;
  Kernel mix_;
  std::vector<Item> items_;
  long wrong_ = 0;
};

long count_wrong_words(const Context& context, int threads, long operations, unsigned seed,
                       gpukit_memory_kind rare_memory, bool batches) {
  const Image image = Module::compile(context, source).image();
  Exchange exchange;
  std::vector<std::future<long>> actors;
  actors.reserve(threads);
  for (int i = 0; i < threads; ++i) {
    actors.push_back(std::async(std::launch::async, [&, i] {
      return Actor{context, image, exchange, seed + i, rare_memory, batches}.run(operations /
                                                                                 threads);
    }));
  }
  long wrong = 0;
  for (auto& actor : actors) wrong += actor.get();
  return wrong;
}

// The driver keeps about half a MiB for each of the most streams that a context ever had at once.
void fill_stream_reserve(const Context& context) {
  const Buffer<int> target{context, 1};
  std::vector<Stream> streams(400);
  for (Stream& stream : streams) (stream = Stream{context}).fill(target, 0);
}

gpukit_memory_info settled_memory(const Context& context) {
  context.synchronize();
  context.trim();
  return context.memory_info();
}

}  // namespace

TEST_CASE("random work on many threads leaves no wrong word and no memory behind") {
  if (test::on_test_driver())
    test::driver::control().define_kernel("_Z3mixPjPKjjij", mix_on_driver);
  const bool on_gpu = test::is_gpu() && !test::on_test_driver() && !test::on_hsa_stand_in();
  const int threads = on_gpu ? 8 : 4;
  const long operations = on_gpu ? 200'000 : 8'000;
  const auto seed = static_cast<unsigned>(std::stoul(test::variable("GPUKIT_TEST_SEED", "1")));
  const bool batches = GENERATE(false, true);
  CAPTURE(seed, batches);
  const Context context{test::device(), GPUKIT_CONTEXT_PRIVATE};
  const auto unpooled = GPUKIT_MEMORY_UNPOOLED;
  if (on_gpu) fill_stream_reserve(context);
  CHECK(count_wrong_words(context, threads, operations / 20, seed + 1000, unpooled, batches) == 0);
  const gpukit_memory_info before = settled_memory(context);

  CHECK(count_wrong_words(context, threads, operations, seed, unpooled, batches) == 0);
  const gpukit_memory_info after = settled_memory(context);
  CHECK(after.reserved_bytes == 0);
  CHECK(after.pinned_reserved_bytes == 0);
  if (test::is_cuda()) CHECK(after.free_bytes >= before.free_bytes);

  // Last, since the driver takes managed memory from an arena of 128 MiB that it refills at will.
  CHECK(count_wrong_words(context, threads, operations / 20, seed + 2000, GPUKIT_MEMORY_MANAGED,
                          batches) == 0);
}
