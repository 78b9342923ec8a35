#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "core/graph/recording.hpp"
#include "core/graph/temporaries.hpp"

namespace gpukit::core {

// A graph as the user holds it: its latest recording, and how to make the next.
class Graph : public InContext, support::Immovable {
 public:
  struct Options {
    std::string name;
    std::uint32_t flags;  // GPUKIT_CAPTURE_ bits
    std::shared_ptr<Temporaries> temporaries;
  };

  Graph(Context& context, Options options) : InContext(context), options_(std::move(options)) {}

  [[nodiscard]] bool destroy_waits() const { return context().destroy_waits(); }
  [[nodiscard]] const Options& options() const { return options_; }

  // Returns whether the executable could be updated, rather than made anew.
  bool set_recording(std::shared_ptr<Recording> recording, std::unique_ptr<backend::Graph> native);

  void replay(Stream& stream);
  // As Recording's.
  void copy_into_capture(Stream& stream, Recording* into, Temporaries* reused);
  [[nodiscard]] bool has_watchers();
  const std::string& dot();
  backend::Graph& native_handle();

 private:
  const Options options_;
  std::mutex mutex_;
  std::shared_ptr<Recording> recording_;
  std::string dot_;
};

}  // namespace gpukit::core
