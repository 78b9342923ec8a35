// The host's time for a collective, beside the NCCL call on the same communicator. The peer is a
// second process, on the next GPU if there is one, and else on the same over loopback.
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "backend/cuda/nccl/library.hpp"
#include "rig.hpp"

namespace bench {
namespace {

namespace nccl = gpukit::backend::cuda::nccl;

// Two ranks on one GPU take turns, so each operation lasts milliseconds there, and few fit in a
// run. The host's speed drifts by a tenth in that time, so many short trials take turns, with no
// wait between them. Their median leaves out the event that gpukit records after every 128 calls.
constexpr int calls_per_trial = 12;
constexpr int trials_per_wait = 16;  // so that no queue fills
constexpr int pairs = 56;
constexpr int count = 256;

// Both ranks make the same calls, and only rank 0 reports.
void measure_collectives(const gpukit::Communicator& world) {
  const gpukit::Context context = world.context();
  const gpukit::Stream stream{context};
  const RawStream raw;
  const int peer = 1 - world.rank();
  const gpukit::Buffer input{context,
                             std::vector<float>(count, 1.0F + static_cast<float>(world.rank()))};
  const gpukit::Buffer<float> output{context, count};
  const gpukit::Buffer<float> raw_output{context, count};
  const auto* const in = std::bit_cast<const void*>(input.untracked_address());
  auto* const out = std::bit_cast<void*>(raw_output.untracked_address());
  auto* const comm = static_cast<nccl::Comm>(world.native());
  const nccl::Functions& call = nccl::library();

  int trials = 0;
  const auto trial = [&](const auto& work) -> Trial {
    return [&] {
      const bool waits = trials++ % trials_per_wait == 0;
      if (waits) stream.synchronize();
      if (waits) raw.synchronize();
      for (int i = 0; i < (waits ? 4 : 1); ++i) work();  // after that wait, or the other stream
      return seconds([&] {
        for (int i = 0; i < calls_per_trial; ++i) work();
      });
    };
  };
  const auto row = [&](const char* work, const char* against, int wanted, const auto& ours,
                       const auto& theirs) {
    const Comparison result = compare(pairs, trial(ours), trial(theirs));
    raw.synchronize();
    const std::vector<float> right(count, static_cast<float>(wanted));
    verify(output.read() == right && raw_output.read() == right, work);
    if (world.rank() == 0) report(work, against, "us", 1e6 / calls_per_trial, result);
  };

  row(
      "Collectives: all-reduce", "ncclAllReduce", 3,
      [&] { world.all_reduce(stream, input, output, GPUKIT_REDUCE_SUM); },
      [&] {
        nccl::check(
            call.AllReduce(in, out, count, nccl::Type::f32, nccl::Op::sum, comm, raw.handle),
            "AllReduce");
      });
  row(
      "Collectives: a group of a send and a receive", "the same in NCCL", 1 + peer,
      [&] {
        world.group([&] {
          world.send(stream, input, peer);
          world.receive(stream, output, peer);
        });
      },
      [&] {
        call.GroupStart();
        call.Send(in, count, nccl::Type::f32, peer, comm, raw.handle);
        call.Recv(out, count, nccl::Type::f32, peer, comm, raw.handle);
        nccl::check(call.GroupEnd(), "GroupEnd");
      });
}

void run_rank(int rank, int pipe_end) {
  const auto devices = gpukit::Device::all(GPUKIT_BACKEND_CUDA);
  const gpukit::Device device = devices.at(devices.size() > 1 ? rank : 0);
  if (devices.size() == 1) {
    setenv("NCCL_HOSTID", rank == 0 ? "rank0" : "rank1", 1);
    setenv("NCCL_SOCKET_IFNAME", "lo", 1);
    setenv("NCCL_IB_DISABLE", "1", 1);
    setenv("NCCL_NET", "Socket", 1);
  }
  if (gpukit::dependency("nccl").available == 0) {
    if (rank == 0) std::puts(R"({"skipped": "collectives, for lack of NCCL"})");
    return;
  }
  gpukit::CommunicatorId id;
  if (rank == 0) id = gpukit::CommunicatorId::create(device);
  const auto passed =
      rank == 0 ? write(pipe_end, id.data(), sizeof id) : read(pipe_end, id.data(), sizeof id);
  verify(passed == sizeof id, "passing the id");
  gpukit::check(gpukit_device_set_current(device.handle()));
  gpukit::backend::cuda::open_driver();
  measure_collectives({gpukit::Context{device}, id, rank, 2, {std::chrono::seconds{20}}});
}

}  // namespace
}  // namespace bench

int main() {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) return 1;
  const pid_t child = fork();
  const int rank = child == 0 ? 1 : 0;
  if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  close(ends.at(rank));
  const int result = bench::run([&] { bench::run_rank(rank, ends.at(1 - rank)); });
  int status = 0;
  if (child != 0 && result == 0 && waitpid(child, &status, 0) != child) return 1;
  return status == 0 ? result : 1;
}
