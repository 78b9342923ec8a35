#include "core/graph/graph.hpp"

#include "image/names.hpp"
#include "support/error.hpp"

namespace gpukit::core {
namespace {

using support::format;

// Graphviz reads backslashes and entities inside quotes too.
std::string quote(std::string_view text) {
  std::string quoted = "\"";
  for (const char c : text) {
    if (c == '"' || c == '\\') {
      quoted += {'\\', c};
    } else if (c == '&') {
      quoted += "&amp;";
    } else if (c == '\n') {
      quoted += "\\n";
    } else {
      quoted += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return quoted + '"';
}

std::string to_dot(std::string_view name, std::span<const backend::Graph::NodeInfo> nodes) {
  std::string dot = format("digraph {{\n  label={};\n  node [shape=box];\n", quote(name));
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    const auto& node = nodes[i];
    std::string label =
        node.symbol.empty() ? node.kind : compile::describe_kernel(node.symbol).name;
    if (!node.detail.empty()) label += "\n" + node.detail;
    dot += format("  n{} [label={}];\n", i, quote(label));
    for (const std::size_t earlier : node.after) dot += format("  n{} -> n{};\n", earlier, i);
  }
  return dot + "}\n";
}

}  // namespace

bool Graph::set_recording(std::shared_ptr<Recording> recording,
                          std::unique_ptr<backend::Graph> native) {
  const std::scoped_lock lock{mutex_};
  const bool updated = recording->complete(std::move(native), recording_.get());
  recording_.swap(recording);  // the earlier one is dropped after the lock
  dot_.clear();
  return updated;
}

void Graph::replay(Stream& stream) {
  const std::scoped_lock lock{mutex_};
  recording_->replay(stream, options_.name);
}

void Graph::copy_into_capture(Stream& stream, Recording* into, Temporaries* reused) {
  const std::scoped_lock lock{mutex_};
  recording_->copy_into_capture(stream, options_.name, into, reused);
}

bool Graph::has_watchers() {
  const std::scoped_lock lock{mutex_};
  return recording_->has_watchers();
}

const std::string& Graph::dot() {
  const std::scoped_lock lock{mutex_};
  if (dot_.empty()) dot_ = to_dot(options_.name, recording_->describe());
  return dot_;
}

backend::Graph& Graph::native_handle() {
  const std::scoped_lock lock{mutex_};
  return recording_->native_handle();
}

}  // namespace gpukit::core
