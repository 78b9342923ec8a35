#include <mutex>
#include <set>

#include "capi/code.hpp"
#include "capi/structs.hpp"
#include "compile/store.hpp"

using namespace gpukit;
using namespace gpukit::capi;

namespace {

// The folder follows the environment, so there may be several texts, and each must stay valid.
class LastingTexts {
 public:
  const char* keep(const std::string& text) {
    const std::scoped_lock lock{mutex_};
    return texts_.insert(text).first->c_str();
  }

 private:
  std::mutex mutex_;
  std::set<std::string> texts_;
};

}  // namespace

gpukit_status gpukit_cache_get_info(gpukit_cache_info* info) {
  return describe(info, [](Pins&) {
    const compile::Store store;
    const auto usage = store.usage();
    auto& texts = support::immortal<LastingTexts>();
    return gpukit_cache_info{.struct_size = 0,
                             .usable = store.usable(),
                             .folder = texts.keep(store.folder()),
                             .problem = texts.keep(store.problem()),
                             .entry_count = usage.entries,
                             .bytes = usage.bytes,
                             .max_bytes = store.max_bytes()};
  });
}

gpukit_status gpukit_cache_clear(void) {
  return call([](Pins&) { compile::Store{}.clear(); });
}
