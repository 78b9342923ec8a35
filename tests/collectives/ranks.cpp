#include "ranks.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <future>
#include <map>

namespace test {
namespace {

using std::chrono::seconds;

struct RankCase {
  std::string name;
  void (*body)(Rank&);
};

std::map<std::string, std::vector<RankCase>>& jobs() {
  static std::map<std::string, std::vector<RankCase>> all;
  return all;
}

// The GPU's time is scarce, and a machine without one may be very busy.
seconds job_limit() {
  return seconds{on_real_nccl() ? 40 : 200};
}

seconds case_limit() {
  return job_limit() / 2;
}

int rank_count() {
  return on_real_nccl() ? 2 : 3;
}

void publish_file(const std::string& path, const std::string& text) {
  std::ofstream{path + ".new"} << text;
  std::filesystem::rename(path + ".new", path);
}

std::string verdict_file(const std::string& folder, std::size_t index, int rank) {
  return folder + "/verdict-" + std::to_string(index) + '-' + std::to_string(rank);
}

// With `alone`, it is the whole process, which an alarm ends at the time limits.
void run_rank(const std::string& job, const std::string& folder, int rank, bool alone) {
  const auto start = std::chrono::steady_clock::now();
  const auto elapsed = [&] { return std::chrono::steady_clock::now() - start; };
  const auto set_alarm = [&] {
    const auto left = std::chrono::duration_cast<seconds>(job_limit() - elapsed());
    if (alone) alarm(std::clamp(left, seconds{1}, case_limit()).count());
  };
  set_alarm();
  Rank own{folder, rank, rank_count(), job.starts_with("debug")};
  const auto& cases = jobs().at(job);
  for (std::size_t index = 0; index < cases.size(); ++index) {
    std::string failure;
    try {
      if (!own.world) own.world = own.join();
      set_alarm();
      cases[index].body(own);
    } catch (const std::exception& error) {
      failure = error.what();
      if (own.world) own.world.abort();
    }
    if (alone) {
      std::fprintf(stderr, "%.1f s: ended \"%s\"\n",
                   std::chrono::duration<double>{elapsed()}.count(), cases[index].name.c_str());
    }
    publish_file(verdict_file(folder, index, rank), failure);
    set_alarm();
    if (index + 1 < cases.size() && !own.go_on(!failure.empty())) own.world.reset();
  }
}

struct JobResult {
  TempFolder folder;
  std::vector<Finished> ranks;
};

Finished run_rank_process(const std::string& job, const std::string& folder, int rank) {
  Environment environment{{"GPUKIT_TEST_JOB", job},
                          {"GPUKIT_TEST_NCCL_FOLDER", folder},
                          {"RANK", std::to_string(rank)}};
  if (on_real_nccl()) {
    // NCCL allows one rank on each GPU of a host, so each process poses as a host.
    environment.insert({{"NCCL_HOSTID", "rank" + std::to_string(rank)},
                        {"NCCL_SOCKET_IFNAME", "lo"},
                        {"NCCL_IB_DISABLE", "1"},
                        {"NCCL_NET", "Socket"},
                        {"NCCL_DEBUG", variable("NCCL_DEBUG", "WARN")}});
  } else {
    environment["GPUKIT_NCCL_PATH"] = variable("GPUKIT_TEST_NCCL");
  }
  return run_child(environment, [] {
    run_rank(variable("GPUKIT_TEST_JOB"), variable("GPUKIT_TEST_NCCL_FOLDER"),
             std::stoi(variable("RANK")), true);
  });
}

std::shared_ptr<JobResult> run_job(const std::string& job, bool as_processes) {
  auto result = std::make_shared<JobResult>();
  const std::string& folder = result->folder.path();
  std::vector<std::future<Finished>> ranks;
  ranks.reserve(rank_count());
  for (int rank = 0; rank < rank_count(); ++rank) {
    ranks.push_back(std::async(std::launch::async, [=] {
      if (as_processes) return run_rank_process(job, folder, rank);
      run_rank(job, folder, rank, false);
      return Finished{};
    }));
  }
  for (auto& rank : ranks) result->ranks.push_back(rank.get());
  return result;
}

// On a GPU all jobs start at once, so that one limit holds for the whole suite.
const JobResult& result_of(const std::string& job) {
  static const auto all = [] {
    std::map<std::string, std::shared_future<std::shared_ptr<JobResult>>> started;
    for (const auto& [name, cases] : jobs()) {
      started[name] = std::async(on_real_nccl() ? std::launch::async : std::launch::deferred,
                                 run_job, name, is_cuda());
    }
    return started;
  }();
  return *all.at(job).get();
}

}  // namespace

bool on_real_nccl() {
  return variable("GPUKIT_TEST_DEVICE") == "cuda" && variable("GPUKIT_TEST_DRIVER").empty();
}

Rank::Rank(std::string folder, int number, int count, bool debug)
    : rank(number),
      size(count),
      context(device(),
              (is_cuda() ? 0 : GPUKIT_CONTEXT_PRIVATE) | (debug ? GPUKIT_CONTEXT_DEBUG : 0)),
      stream(context),
      folder_(std::move(folder)) {}

std::vector<std::string> Rank::exchange(const std::string& text) {
  const auto file = [this, round = std::to_string(exchanges_++)](int of) {
    return folder_ + "/text-" + round + '-' + std::to_string(of);
  };
  publish_file(file(rank), text);
  std::vector<std::string> all;
  for (int peer = 0; peer < size; ++peer) {
    expect(eventually([&] { return std::filesystem::exists(file(peer)); }, case_limit() / 2),
           "rank " + std::to_string(peer) + " comes to the barrier");
    all.push_back(read_file(file(peer)));
  }
  return all;
}

bool Rank::go_on(bool failed) {
  exchanges_ = (exchanges_ / 1000 + 1) * 1000;  // a case that failed may have left some out
  const auto all = exchange(failed || !world ? "new" : "same");
  return std::ranges::count(all, "same") == size;
}

gpukit::CommunicatorId Rank::new_id() {
  const auto id = rank == 0 ? gpukit::CommunicatorId::create(device()) : gpukit::CommunicatorId{};
  return gpukit::CommunicatorId::from_bytes(exchange({id.data(), id.size()}).front());
}

gpukit::Communicator Rank::join(const std::string& name) {
  return {context, new_id(), rank, size, {case_limit() * 3 / 4, name}};
}

bool add_rank_case(const char* job, const char* name, void (*body)(Rank&)) noexcept {
  jobs()[job].push_back({name, body});
  return true;
}

void report_rank_case(const std::string& job, const std::string& name) {
  if (on_real_nccl() && variable("GPUKIT_TEST_NEED_GPU").empty()) {
    const auto nccl = gpukit::dependency("nccl");
    if (nccl.available == 0) SKIP(nccl.problem);
  }
  const JobResult& result = result_of(job);
  const auto& cases = jobs().at(job);
  const std::size_t index = std::ranges::find(cases, name, &RankCase::name) - cases.begin();
  const bool is_last = index + 1 == cases.size();
  for (int rank = 0; rank < rank_count(); ++rank) {
    const Finished& finished = result.ranks.at(rank);
    INFO("rank " << rank << " ended with " << finished.exit_code << ", and wrote:\n"
                 << finished.out << finished.err);
    if (job == "killed" && is_cuda() && rank + 1 == rank_count()) {
      CHECK(finished.exit_code == 128 + SIGKILL);
      continue;
    }
    const std::string file = verdict_file(result.folder.path(), index, rank);
    const std::string failure = std::filesystem::exists(file) ? read_file(file) : "it did not end";
    CHECK(failure == "");
    if (is_last) CHECK(finished.exit_code == 0);
  }
}

void expect(bool condition, const std::string& text, gpukit::Where where) {
  if (condition) return;
  throw std::runtime_error(std::string{where.file()} + ':' + std::to_string(where.line()) +
                           ": expected: " + text);
}

void expect_outcome(const Outcome& outcome, const FailsWith& wanted, gpukit::Where where) {
  expect(wanted.match(outcome),
         Catch::StringMaker<Outcome>::convert(outcome) + ' ' + wanted.describe(), where);
}

}  // namespace test
