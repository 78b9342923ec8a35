// Ranks that one test case drives from its own thread.
#pragma once

#include <future>
#include <vector>

#include "device.hpp"

namespace test {

struct LocalRanks {
  LocalRanks(std::vector<gpukit::Context> their_contexts,
             const gpukit::CommunicatorOptions& options = {})
      : contexts(std::move(their_contexts)) {
    const auto id = gpukit::CommunicatorId::create(contexts.front().device());
    std::vector<std::future<gpukit::Communicator>> joining;
    for (const gpukit::Context& context : contexts) {
      joining.push_back(std::async(std::launch::async, [&, rank = joining.size()] {
        return gpukit::Communicator{context, id, rank, contexts.size(), options};
      }));
      streams.emplace_back(context);
      values.emplace_back(context, std::vector<int>(8, static_cast<int>(streams.size())));
    }
    for (auto& one : joining) worlds.push_back(one.get());
  }

  void all_reduce(std::size_t rank) const {
    worlds[rank].all_reduce(streams[rank], values[rank], values[rank], GPUKIT_REDUCE_SUM);
  }

  void all_reduce_on_all() const {
    gpukit::Communicator::group_of(worlds, [this] {
      for (std::size_t rank = 0; rank < worlds.size(); ++rank) all_reduce(rank);
    });
  }

  std::vector<gpukit::Context> contexts;
  std::vector<gpukit::Stream> streams;
  std::vector<gpukit::Buffer<int>> values;  // eight times rank + 1
  std::vector<gpukit::Communicator> worlds;
};

}  // namespace test
