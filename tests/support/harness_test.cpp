// A harness that cannot fail would hide everything else.
#include <csignal>

#include "test.hpp"

TEST_CASE("a child process sees its own environment") {
  test::in_child({{"GPUKIT_TEST_WORD", "two words"}, {"GPUKIT_CPU_DEVICES", std::nullopt}}, [] {
    CHECK(test::variable("GPUKIT_TEST_WORD") == "two words");
    CHECK(test::variable("GPUKIT_CPU_DEVICES", "unset") == "unset");
  });
  CHECK(test::variable("GPUKIT_CPU_DEVICES") == "2");
}

TEST_CASE("a child process reports how it ended") {
  const auto failed = test::run_child({}, [] { FAIL("on purpose"); });
  CHECK(failed.exit_code == 1);
  CHECK_THAT(failed.out, test::Contains("on purpose"));

  const auto skipped = test::run_child({}, [] { SKIP("no reason to run"); });
  CHECK(skipped.exit_code == 77);
  CHECK(skipped.err == "no reason to run\n");

  const auto failed_first = test::run_child({}, [] {
    FAIL_CHECK("on purpose");
    SKIP("too late");
  });
  CHECK(failed_first.exit_code == 1);
  CHECK(test::run_child({}, [] { std::raise(SIGKILL); }).exit_code == 128 + SIGKILL);
}

TEST_CASE("a failure matches only by status and every part of its message") {
  const auto outcome =
      test::outcome_of([] { gpukit::support::fail(GPUKIT_ERROR_BUSY, "the door is shut"); });
  CHECK(test::FailsWith(GPUKIT_ERROR_BUSY, "door", "shut").match(outcome));
  CHECK_FALSE(test::FailsWith(GPUKIT_ERROR_BUSY, "door", "open").match(outcome));
  CHECK_FALSE(test::FailsWith(GPUKIT_ERROR_TIMEOUT, "door").match(outcome));
  CHECK_FALSE(test::FailsWith(GPUKIT_ERROR_BUSY).match(test::outcome_of([] {})));
  CHECK_FAILS(gpukit::support::fail(GPUKIT_ERROR_BUSY, "a {}", 1), GPUKIT_ERROR_BUSY, "a 1");
}

TEST_CASE("a temporary folder goes with its files") {
  std::string path;
  {
    const test::TempFolder folder;
    path = folder.write("a b/c.txt", "text");
    CHECK(test::read_file(path) == "text");
  }
  CHECK_THROWS(test::read_file(path));
}

TEST_CASE("eventually gives up") {
  int calls = 0;
  CHECK(test::eventually([&] { return ++calls == 3; }));
  CHECK_FALSE(test::eventually([] { return false; }, std::chrono::milliseconds(5)));
}
