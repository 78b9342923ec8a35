// Runs a suite in a known environment, and counts its test cases for `dev`.
#ifdef GPUKIT_TEST_CATCH2_V3
#include <catch2/catch_all.hpp>
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using Listener = Catch::EventListenerBase;
#else
#define CATCH_CONFIG_RUNNER
#include <catch2/catch.hpp>
using Listener = Catch::TestEventListenerBase;
#endif

#include <cstdio>
#include <cstdlib>

#include "folder.hpp"
#include "runner.hpp"

namespace {

using namespace test::runner;

struct {
  std::size_t passed = 0;
  std::size_t failed = 0;
  std::size_t skipped = 0;
} counts;

bool is_child() {
  return std::getenv(child_variable) != nullptr;
}

class Counter : public Listener {
 public:
  using Listener::Listener;

  void testCaseStarting(const Catch::TestCaseInfo& info) override {
    Listener::testCaseStarting(info);
    name_ = info.name;
    skip_reason.clear();
  }

  void testCaseEnded(const Catch::TestCaseStats& stats) override {
    Listener::testCaseEnded(stats);
    if (stats.totals.testCases.failed > 0) {
      ++counts.failed;
    } else if (skip_reason.empty()) {
      ++counts.passed;
    } else {
      ++counts.skipped;
      const std::string line = is_child() ? skip_reason : "skipped: " + name_ + ": " + skip_reason;
      std::fprintf(stderr, "%s\n", line.c_str());
    }
  }

 private:
  std::string name_;
};

int run(Catch::Session& session) {
  const std::string reason = obstacle != nullptr && !is_child() ? obstacle() : "";
  if (reason.empty()) return session.run();
  const auto& config = session.config();
  if (session.configData().filenamesAsTags) {  // as a run would
#ifdef GPUKIT_TEST_CATCH2_V3
    for (auto* info : Catch::getRegistryHub().getTestCaseRegistry().getAllInfos())
      info->addFilenameTag();
#else
    Catch::applyFilenamesAsTags(config);
#endif
  }
  counts.skipped =
      Catch::filterTests(Catch::getAllTestCasesSorted(config), config.testSpec(), config).size();
  std::fprintf(stderr, "skipped: every test case: %s\n", reason.c_str());
  return 0;
}

int run_in_known_environment(Catch::Session& session) {
  const test::TempFolder cache;
  setenv("GPUKIT_CACHE_DIR", cache.path().c_str(), 1);
  setenv("GPUKIT_CPU_DEVICES", "2", 1);
  const test::TempFolder pocl_cache;
  setenv("POCL_CACHE_DIR", pocl_cache.path().c_str(), 1);
  setenv("POCL_DEVICES", "pthread pthread", 0);
  for (const char* name : {"GPUKIT_DEVICE", "GPUKIT_DEBUG", "GPUKIT_TRACE"}) unsetenv(name);
  const int result = run(session);
  std::printf("test cases run: %zu passed, %zu failed, %zu skipped\n", counts.passed, counts.failed,
              counts.skipped);
  return result;
}

}  // namespace

CATCH_REGISTER_LISTENER(Counter)

int main(int argc, char** argv) try {
  Catch::Session session;
  if (session.applyCommandLine(argc, argv) != 0) return EXIT_FAILURE;
  if ((is_child() ? run(session) : run_in_known_environment(session)) != 0) return EXIT_FAILURE;
  return counts.passed == 0 && counts.skipped > 0 ? skipped_exit_code : EXIT_SUCCESS;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return EXIT_FAILURE;
}
