#include "core/tools/observers.hpp"

#include "core/collectives/failures.hpp"
#include "core/graph/captures.hpp"
#include "core/tools/checking.hpp"
#include "core/tools/counters.hpp"
#include "core/tools/guards.hpp"
#include "core/tools/trace.hpp"

namespace gpukit::core {

Observers make_observers(Context& context) {
  Observers observers;
  observers.push_back(std::make_unique<FailureReporter>());
  observers.push_back(std::make_unique<Captures>());
  observers.push_back(
      std::make_unique<Guards>(context));  // before the trace, which omits its waits
  if (auto checker = context.native().checker()) {
    observers.push_back(std::make_unique<Checking>(std::move(checker)));  // after the guards' fill
  }
  observers.push_back(trace::make_observer(context));
  observers.push_back(make_counters_observer());
  return observers;
}

}  // namespace gpukit::core
