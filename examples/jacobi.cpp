// Solves an implicit step of the heat equation by Jacobi iteration. Each rank has a band of the
// grid's rows, swaps its edge rows with its neighbours, and shares in the residual.
//
//   jacobi                                           a thread for each device
//   mpirun -n 8 jacobi [ID_FILE]                     a process for each
//   torchrun --no-python --nproc-per-node 8 jacobi [ID_FILE]
//
// Rank 0 passes the communicator's id in a file. Across machines, name one that all can reach.
#include <unistd.h>

#include <gpukit/gpukit.hpp>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <future>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

constexpr int width = 96;
constexpr int height = 100;
constexpr double diagonal = 4.5;  // diagonal * u - (the four neighbours of u) = f
constexpr int steps_per_check = 20;
constexpr int most_steps = 1000;
constexpr auto timeout = 60s;

constexpr auto source = R"(
// The grids have a row above the band and one below. Beyond the whole grid, all is 0.
__global__ void relax(double* next, const double* u, const double* f, double diagonal, int width,
                      int count, double* squares) {
  int cell = blockIdx.x * blockDim.x + threadIdx.x;
  if (cell >= count) return;
  int i = cell + width, x = cell % width;
  double around = u[i - width] + u[i + width] + (x > 0 ? u[i - 1] : 0) + (x < width - 1 ? u[i + 1] : 0);
  double residual = f[cell] + around - diagonal * u[i];
  next[i] = u[i] + residual / diagonal;
  if (squares) atomicAdd(squares, residual * residual);
})";

// The right side is made from this, so that the result can be checked.
double solution(int x, int y) {
  const bool inside = x >= 0 && x < width && y >= 0 && y < height;
  return inside ? 1 + std::sin(0.1 * x) * std::cos(0.07 * y) : 0;
}

double right_side(int x, int y) {
  return diagonal * solution(x, y) - solution(x - 1, y) - solution(x + 1, y) - solution(x, y - 1) -
         solution(x, y + 1);
}

// Returns whether the whole grid is right.
bool solve(const gpukit::Communicator& world) {
  const gpukit::Context context = world.context();
  const gpukit::Stream stream{context};
  const int rank = world.rank();
  const int first_row = height * rank / world.size();
  const int rows = height * (rank + 1) / world.size() - first_row;
  const int count = rows * width;
  if (world.size() > height) throw std::runtime_error("there are more ranks than rows");

  std::vector<double> own_part(count);
  for (int i = 0; i < count; ++i) own_part[i] = right_side(i % width, first_row + i / width);
  const gpukit::Buffer f{context, own_part};
  const gpukit::Buffer u{context, std::vector<double>(count + 2 * width)};
  const gpukit::Buffer v{context, std::vector<double>(count + 2 * width)};
  const gpukit::Buffer<double> total{context, 1};
  const gpukit::Kernel relax = gpukit::Module::compile(context, source).kernel("relax");

  const auto swap_halos = [&](const gpukit::Buffer<double>& grid) {
    const auto row = [&](int index) { return grid.view(index * width, width); };
    world.group([&] {
      if (rank > 0) {
        world.send(stream, row(1), rank - 1);
        world.receive(stream, row(0), rank - 1);
      }
      if (rank < world.size() - 1) {
        world.send(stream, row(rows), rank + 1);
        world.receive(stream, row(rows + 1), rank + 1);
      }
    });
  };

  const gpukit::Graph some_steps = stream.capture([&] {
    stream.fill(total, 0.0);
    for (int step = 1; step <= steps_per_check; ++step) {
      const auto& from = step % 2 == 1 ? u : v;
      const auto& to = step % 2 == 1 ? v : u;
      const auto launch = [&](const auto& squares) {
        stream.launch(relax, gpukit::threads(count), to, from, f, diagonal, width, count, squares);
      };
      swap_halos(from);
      step == steps_per_check ? launch(total) : launch(nullptr);
    }
    world.all_reduce(stream, total, total, GPUKIT_REDUCE_SUM);
  });

  // Every rank reads the same residual, so all stop together.
  int steps = 0;
  double residual = INFINITY;
  for (; residual > 1e-6 && steps < most_steps; steps += steps_per_check) {
    stream.launch(some_steps);
    residual = std::sqrt(total.read().front());
  }

  const std::vector<double> found = u.view(width, count).read();
  double wrong = 0;
  for (int i = 0; i < count; ++i)
    wrong += std::abs(found[i] - solution(i % width, first_row + i / width)) < 1e-6 ? 0 : 1;
  total.fill(wrong);
  world.all_reduce(stream, total, total, GPUKIT_REDUCE_SUM);
  wrong = total.read().front();
  if (rank == 0) {
    std::printf("ranks: %d, steps: %d, residual: %.1e\n%.0f of %d values are wrong\n", world.size(),
                steps, residual, wrong, width * height);
  }
  return wrong == 0;
}

bool as_threads(const std::vector<gpukit::Device>& devices) {
  const auto id = gpukit::CommunicatorId::create(devices.front());
  std::vector<std::future<bool>> ranks;
  ranks.reserve(devices.size());
  for (std::size_t rank = 0; rank < devices.size(); ++rank) {
    ranks.push_back(std::async(std::launch::async, [&, rank] {
      return solve({gpukit::Context{devices[rank]}, id, rank, devices.size(), {timeout}});
    }));
  }
  bool correct = true;
  for (auto& rank : ranks) correct = rank.get() && correct;
  return correct;
}

// The first that is set, as torchrun, Open MPI and MPICH name it; or -1.
int from_launcher(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* value = std::getenv(name)) return std::stoi(value);
  }
  return -1;
}

bool as_process(const std::vector<gpukit::Device>& devices, int rank,
                const std::filesystem::path& id_file) {
  const int size = from_launcher({"WORLD_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_SIZE"});
  const int local = from_launcher({"LOCAL_RANK", "OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID"});
  const gpukit::Device device = devices[(local >= 0 ? local : rank) % devices.size()];

  gpukit::CommunicatorId id;
  if (rank == 0) {
    id = gpukit::CommunicatorId::create(device);
    std::ofstream{id_file, std::ios::binary}.write(id.data(), sizeof id);
  }
  const auto end = std::chrono::steady_clock::now() + timeout;
  while (!std::ifstream{id_file, std::ios::binary}.read(id.data(), sizeof id)) {
    if (rank == 0 || std::chrono::steady_clock::now() > end)
      throw std::runtime_error("there is no id in " + id_file.string());
    std::this_thread::sleep_for(10ms);
  }
  const auto remove_file = [&] {
    if (rank == 0) std::filesystem::remove(id_file);
  };
  gpukit::Communicator world;
  try {
    world = {gpukit::Context{device}, id, rank, size, {timeout}};
  } catch (const gpukit::Error&) {
    remove_file();  // or the next run might read it
    throw;
  }
  remove_file();
  return solve(world);
}

}  // namespace

int main(int argc, char** argv) try {
  const auto devices = gpukit::Device::all(gpukit::Device::find("auto").backend());
  const int rank = from_launcher({"RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"});
  if (rank < 0) return as_threads(devices) ? 0 : 1;
  // On one machine, the ranks are children of one launcher.
  const auto own_file =
      std::filesystem::temp_directory_path() / ("jacobi-" + std::to_string(getppid()) + ".id");
  return as_process(devices, rank, argc > 1 ? argv[1] : own_file) ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
