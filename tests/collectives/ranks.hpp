// Test cases that every rank of a communicator runs. On CPU devices the ranks are three threads. On
// CUDA they are processes: three over the test NCCL, or two that share the GPU over loopback.
//
// Starting NCCL takes seconds, so the cases of one job run one after another in the same ranks.
// Catch2's assertions are not for threads; those below throw.
#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "device.hpp"

#define RANK_CASE(job, name) RANK_CASE_AS(job, name, INTERNAL_CATCH_UNIQUE_NAME(rank_case_))
#define RANK_CASE_AS(job, name, function)                                                    \
  static void function(test::Rank& own);                                                     \
  static const bool RANK_PASTE(function, _added) = test::add_rank_case(job, name, function); \
  TEST_CASE(name) {                                                                          \
    test::report_rank_case(job, name);                                                       \
  }                                                                                          \
  static void function(test::Rank& own)
#define RANK_PASTE(first, second) first##second

#define EXPECT(...) test::expect(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)
#define EXPECT_FAILS(expression, ...) \
  test::expect_outcome(test::outcome_of([&] { return expression; }), test::FailsWith(__VA_ARGS__))

namespace test {

class Rank {
 public:
  Rank(std::string folder, int number, int count, bool debug);

  // A new one of all the ranks.
  gpukit::Communicator join(const std::string& name = {});
  // Rank 0 makes it, and all get it.
  gpukit::CommunicatorId new_id();
  // Outside the communicator.
  void barrier() { exchange(""); }

  [[nodiscard]] int next() const { return (rank + 1) % size; }
  [[nodiscard]] int previous() const { return (rank + size - 1) % size; }
  [[nodiscard]] bool is_last() const { return rank == size - 1; }
  // The sum of rank + 1 over all ranks.
  [[nodiscard]] int total() const { return size * (size + 1) / 2; }

  // `count` times rank + 1.
  template <class T = int>
  [[nodiscard]] gpukit::Buffer<T> own_values(std::size_t count) const {
    return {context, std::vector<T>(count, static_cast<T>(rank + 1))};
  }

  // Gives each rank's text to all.
  std::vector<std::string> exchange(const std::string& text);
  // Between cases: whether all ranks can keep their world.
  bool go_on(bool failed);

  const int rank;
  const int size;
  gpukit::Context context;
  gpukit::Stream stream;
  gpukit::Communicator world;  // a case that resets it gets the next one a new one

 private:
  std::string folder_;
  int exchanges_ = 0;
};

// Whether the ranks are processes on a real GPU.
bool on_real_nccl();

// A job whose name begins with "debug" runs in debug mode. In one called "killed", the last rank's
// process must end by SIGKILL.
bool add_rank_case(const char* job, const char* name, void (*body)(Rank&)) noexcept;
void report_rank_case(const std::string& job, const std::string& name);

void expect(bool condition, const std::string& text, gpukit::Where where = {});
void expect_outcome(const Outcome& outcome, const FailsWith& wanted, gpukit::Where where = {});

template <class T>
void expect_values(const gpukit::Buffer<T>& buffer, const std::vector<T>& wanted,
                   gpukit::Where where = {}) {
  const std::vector<T> found = buffer.read();
  expect(found.size() == wanted.size(), "the sizes are equal", where);
  const auto [one, other] = std::ranges::mismatch(found, wanted);
  if (one == found.end()) return;
  expect(false,
         "element " + std::to_string(one - found.begin()) + " is " +
             Catch::Detail::stringify(T{*one}) + ", but should be " +
             Catch::Detail::stringify(T{*other}),
         where);
}

template <class T>
void expect_all(const gpukit::Buffer<T>& buffer, std::type_identity_t<T> wanted,
                gpukit::Where where = {}) {
  expect_values(buffer, std::vector<T>(buffer.size(), wanted), where);
}

}  // namespace test
