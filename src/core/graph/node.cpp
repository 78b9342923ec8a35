#include "core/graph/node.hpp"

#include <numeric>

#include "core/graph/captures.hpp"
#include "core/work/launch.hpp"
#include "support/error.hpp"

namespace gpukit::core {

using support::fail;

namespace {

void set_value(NodeState& state, std::size_t index, const Arguments& arguments) {
  state.values[index].assign(static_cast<const char*>(arguments.values()[index]),
                             state.kernel->info().parameters[index].size);
  const auto used = arguments.resources_of(index);
  const auto count = state.owner_counts.begin() + static_cast<std::ptrdiff_t>(index);
  const auto first =
      state.owners.begin() + std::accumulate(state.owner_counts.begin(), count, std::ptrdiff_t{0});
  state.owners.insert(state.owners.erase(first, first + *count), used.begin(), used.end());
  *count = std::ssize(used);
}

void set_launch(NodeState& state, const backend::Launch& plan, const Arguments& arguments) {
  const std::size_t count = state.kernel->parameter_count();
  state.plan = {plan.grid, plan.block, state.plan.cluster, plan.shared_bytes, state.plan.flags};
  state.values.resize(count);
  state.owner_counts.resize(count);
  for (std::size_t i = 0; i < count; ++i) set_value(state, i, arguments);
}

}  // namespace

Node::Node(Stream& stream, const gpukit_launch_config& config, const Arguments& arguments)
    : kernel_(arguments.kernel()), next_{&kernel_} {
  check_same_context(stream, kernel_);
  Context& context = stream.context();
  backend::Graphs& graphs = context.device().graphs();
  if (stream.confined()) {
    fail(GPUKIT_ERROR_UNSUPPORTED,
         "{}: {} is confined, and an updated node would not stay so; recapture instead",
         kernel_.name(), stream.label());
  }
  recording_ = Captures::of(context).recording_on(stream);
  if (!recording_) {
    fail(GPUKIT_ERROR_INVALID_STATE, "{}: a node needs a capture that gpukit began on {}",
         kernel_.name(), stream.label());
  }
  const backend::Launch plan = plan_launch(kernel_, config, &arguments);
  if (plan.grid[0] == 0) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "{}: an empty launch makes no node; capture any grid, then update it", kernel_.name());
  }
  stream.submit({Work::Kind::kernel, kernel_.name(), arguments.resources()},
                [&](backend::Queue& queue) {
                  queue.launch(kernel_.function(), plan);
                  native_ = graphs.last_node(queue);
                });
  next_.native = native_;
  next_.plan = plan;
  set_launch(next_, plan, arguments);
  const std::scoped_lock lock{recording_->mutex_};
  state_ = &recording_->nodes_.emplace_back(next_);
}

void* Node::native_handle() const {
  recording_->context().device().require(GPUKIT_FEATURE_NATIVE_HANDLES);
  return native_;
}

void Node::update(const gpukit_launch_config& config, const Arguments& arguments) {
  const backend::Launch plan = plan_launch(kernel_, config, &arguments);
  const auto edit = [&](NodeState& state) {
    if (plan.grid[0] != 0 &&
        (plan.flags != state.plan.flags || plan.cluster != state.plan.cluster)) {
      fail(GPUKIT_ERROR_INVALID_ARGUMENT,
           "{}: a node's flags and cluster must stay as captured; capture again to change them",
           kernel_.name());
    }
    set_launch(state, plan, arguments);
  };
  change(std::cref(edit));
}

void Node::set_argument(std::size_t index, const Arguments& argument) {
  const auto edit = [&](NodeState& state) {
    set_value(state, index, argument);
    if (!argument.has_shared_array()) return;
    state.plan.shared_bytes = static_cast<std::uint32_t>(argument.shared_bytes());
  };
  change(std::cref(edit));
}

void Node::change(const std::function<void(NodeState&)>& edit) {
  std::vector<std::shared_ptr<Resource>> replaced;
  const std::scoped_lock lock{recording_->mutex_};
  if (!recording_->native_ || recording_->replaced_) {
    fail(GPUKIT_ERROR_INVALID_STATE, "{}: {}", kernel_.name(),
         recording_->replaced_
             ? "the node's graph was captured again; use a node of the latest capture"
             : "a node can be updated once its capture has ended well");
  }
  if (recording_->native_->worn_out)
    recording_->context().call([&] { recording_->native_->renew(recording_->all_updates()); });
  next_ = *state_;
  edit(next_);
  // An update that fails half way may have left either set of arguments, so both stay held.
  recording_->hold(next_.owners);
  recording_->context().call([&] { recording_->native_->update(next_.as_update()); });
  next_.updated = true;
  std::swap(next_, *state_);
  replaced = recording_->release(next_.owners);
}

}  // namespace gpukit::core
