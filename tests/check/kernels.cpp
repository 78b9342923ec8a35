// Whole kernels: every mistake is found at its lines, and nothing else is.
#include <map>
#include <regex>
#include <set>
#include <span>
#include <sstream>

#include "checking.hpp"

namespace {

using gpukit::Buffer;

std::vector<std::string> split(const std::string& text, const std::string& separator) {
  std::vector<std::string> parts;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find(separator, at), text.size());
    parts.push_back(text.substr(at, end - at));
    at = end + separator.size();
  }
  return parts;
}

// What follows "KERNEL(" at the start of a line, or "".
std::string kernel_on(const std::string& line) {
  return line.starts_with("KERNEL(") ? line.substr(7, line.find(')') - 7) : "";
}

gpukit::Shape four_blocks() {
  return gpukit::grid(4).block(64).shared(256);
}

void check_mistake(const Checking& checking, const gpukit::Kernel& kernel,
                   const std::vector<std::string>& expected, const std::set<std::uint32_t>& lines) {
  static const std::map<std::string, gpukit_finding_kind> kinds{
      {"RACE", GPUKIT_FINDING_RACE},
      {"UNWRITTEN", GPUKIT_FINDING_UNWRITTEN},
      {"OUT_OF_BOUNDS", GPUKIT_FINDING_OUT_OF_BOUNDS},
      {"DESTROYED", GPUKIT_FINDING_DESTROYED},
      {"ADDRESS", GPUKIT_FINDING_ADDRESS},
      {"NULL", GPUKIT_FINDING_NULL},
      {"MISALIGNED", GPUKIT_FINDING_MISALIGNED},
      {"BARRIER", GPUKIT_FINDING_BARRIER},
      {"DIVISION", GPUKIT_FINDING_DIVISION},
      {"STACK_OVERFLOW", GPUKIT_FINDING_STACK_OVERFLOW},
      {"CRASH", GPUKIT_FINDING_CRASH}};
  const Buffer<int> a{checking.context, std::vector<int>(1024), {.name = "a"}};
  const Buffer<int> fresh{checking.context, 1024, {.name = "fresh"}};
  checking.stream.launch(kernel, four_blocks(), a, fresh);
  const auto found = checking.take_findings();
  INFO(kernel.name() << ": " << (found.empty() ? "nothing" : found.back().message));
  CHECK(found.size() == 1);
  if (found.empty()) return;

  CHECK(found[0].kind == kinds.at(expected[0]));
  CHECK(found[0].message.starts_with(kernel.name() + ": thread ("));
  for (const auto& part : std::span{expected}.subspan(1)) {
    CHECK_THAT(found[0].message, test::Contains(part));
  }
  std::set<std::uint32_t> named;
  for (const auto& side : found[0].sides) {
    CHECK(side.file == KERNEL_FOLDER "/mistakes.cu");
    CHECK_THAT(found[0].message, test::Contains(side.file + ':' + std::to_string(side.line)));
    named.insert(side.line);
  }
  CHECK(named == lines);
}

void check_mistakes() {
  const Checking checking;
  const auto module = gpukit::Module::compile_file(checking.context, KERNEL_FOLDER "/mistakes.cu");
  std::size_t checked = 0;
  std::string kernel;
  std::string previous;
  std::vector<std::string> expected;
  std::set<std::uint32_t> lines;
  std::uint32_t number = 0;
  for (const auto& line : split(test::read_file(KERNEL_FOLDER "/mistakes.cu"), "\n")) {
    ++number;
    if (line.ends_with("// here")) lines.insert(number);
    if (!kernel_on(line).empty()) {
      kernel = kernel_on(line);
      expected = split(previous.substr(3), " | ");
    } else if (line == "}" && !kernel.empty()) {
      check_mistake(checking, module.kernel(std::exchange(kernel, "")), expected,
                    std::exchange(lines, {}));
      ++checked;
    }
    previous = line;
  }
  CHECK(checked == module.kernel_names().size());
}

// Each way to break a line.
std::vector<std::string> mutants_of(const std::string& line) {
  static const std::vector<std::pair<std::regex, const char*>> changes{
      {std::regex{R"((__sync(threads|warp)|__threadfence\w*|\w+\.sync)\(\w*\);)"}, ";"},
      {std::regex{R"(__threadfence\(\))"}, "__threadfence_block()"},
      {std::regex{R"(atomic([A-Z][A-Za-z]+)(_block)?\()"}, "plain$1("},
      {std::regex{R"(atomic([A-Z][A-Za-z]+)\()"}, "atomic$1_block("},
      {std::regex{R"( < ([A-Z]))"}, " <= $1"}};
  std::vector<std::string> mutants;
  if (line.ends_with("// spare")) return mutants;
  for (const auto& [pattern, replacement] : changes) {
    for (std::sregex_iterator match{line.begin(), line.end(), pattern}; match != decltype(match){};
         ++match) {
      mutants.push_back(line.substr(0, static_cast<std::size_t>(match->position())) +
                        match->format(replacement) + match->suffix().str());
    }
  }
  return mutants;
}

// The file, and then each mutant kernel, whose change is kept under its name.
struct Mutated {
  explicit Mutated(const std::string& path) : source(test::read_file(path)) {
    const auto lines = split(source, "\n");
    source += R"(
      __device__ int plainAdd(int* at, int x) { int old = *at; *at = old + x; return old; }
      __device__ int plainOr(int* at, int x) { int old = *at; *at = old | x; return old; }
      __device__ int plainExch(int* at, int x) { int old = *at; *at = x; return old; }
      __device__ int plainCAS(int* at, int a, int b) { return *at == a ? plainExch(at, b) : *at; }
    )";
    for (auto first = lines.begin(); first != lines.end(); ++first) {
      if (kernel_on(*first).empty()) continue;
      const auto last = std::find(first, lines.end(), "}");
      for (auto changed = first + 1; changed != last; ++changed) {
        for (const auto& mutant : mutants_of(*changed)) {
          const auto name = kernel_on(*first) + '_' + std::to_string(changes.size());
          changes[name] = "line " + std::to_string(changed - lines.begin() + 1) + ':' + mutant;
          source += "KERNEL(" + name + ") {\n";
          for (auto line = first + 1; line <= last; ++line) {
            source += (line == changed ? mutant : *line) + '\n';
          }
        }
      }
    }
  }

  std::string source;
  std::map<std::string, std::string> changes;
};

// Kernels that are not among the changes must be silent.
void check_kernels(const std::string& source, const std::map<std::string, std::string>& changes) {
  const Checking checking;
  const auto module = gpukit::Module::compile(checking.context, source);
  REQUIRE(module.kernel_names().size() > changes.size() + 20);
  std::vector<int> numbers(1000);
  for (int i = 0; int& number : numbers) number = 1 + i++ * 7 % 23;
  const Buffer in{checking.context, numbers};
  for (const auto& name : module.kernel_names()) {
    const Buffer zero{checking.context, std::vector<int>(1000)};
    const Buffer<int> out{checking.context, 1000};
    const auto shape = name.starts_with("grid_") ? four_blocks().cooperative() : four_blocks();
    checking.stream.launch(module.kernel(name), shape, in, zero, out);
    const auto change = changes.find(name);
    if (change == changes.end()) {
      CHECK(checking.take_messages() == "");
    } else {
      INFO(name << ", " << change->second);
      CHECK(checking.take_messages() != "");
    }
  }
}

std::vector<std::string> installed_clangs() {
  std::vector<std::string> found;
  for (const char* name : {"clang++-16", "clang++-17", "clang++-18", "clang++-19"}) {
    if (test::run({"sh", "-c", "command -v \"$0\"", name}).exit_code == 0) found.emplace_back(name);
  }
  return found;
}

}  // namespace

TEST_CASE("each planted mistake is found once, at its lines") {
  check_mistakes();
}

TEST_CASE("correct kernels pass in silence, and each of their mutants is found") {
  const Mutated mutated{KERNEL_FOLDER "/correct.cu"};
  REQUIRE(mutated.changes.size() >= 90);
  check_kernels(mutated.source, mutated.changes);
}

TEST_CASE("libcu++'s atomics and fences have their scopes") {
  const Checking checking;
  constexpr auto source = R"(
    #if __has_include(<cuda/std/__atomic/scopes.h>)
    #include <cuda/atomic>
    template <cuda::thread_scope scope> __device__ void last_reads(int* a) {
      a[2 + blockIdx.x * 64 + threadIdx.x] = 1;
      const int ticket = cuda::atomic_ref<int, scope>{*a}.fetch_add(1, cuda::memory_order_acq_rel);
      if (ticket == gridDim.x * 64 - 1) a[1] = a[2] + a[1 + gridDim.x * 64];
    }
    __global__ void in_block(int* a) { last_reads<cuda::thread_scope_block>(a); }
    __global__ void in_device(int* a) { last_reads<cuda::thread_scope_device>(a); }
    __global__ void fenced(int* a, int order, int scope) {
      a[2 + blockIdx.x * 64 + threadIdx.x] = 1;
      cuda::atomic_thread_fence(cuda::memory_order(order), cuda::thread_scope(scope));
      if (atomicAdd(a, 1) == gridDim.x * 64 - 1) a[1] = a[2] + a[1 + gridDim.x * 64];
    }
    #endif
    __global__ void without_toolkit() {})";
  const auto module = gpukit::Module::compile(checking.context, source);
  if (module.kernel_names().size() == 1) SKIP("it needs the libcu++ of CUDA 12.6 or later");
  const auto run = [&](const char* kernel, unsigned blocks, auto... values) {
    const Buffer a{checking.context, std::vector<int>(200)};
    checking.stream.launch(module.kernel(kernel), gpukit::grid(blocks).block(64), a, values...);
    return checking.take_messages();
  };
  CHECK(run("in_device", 2) == "");
  CHECK(run("in_block", 1) == "");
  CHECK_THAT(run("in_block", 2),
             test::Contains("block scope", "source.cu:6", "between the blocks"));

  // As libcu++ numbers them.
  constexpr int relaxed = 0;
  constexpr int release = 3;
  constexpr int system = 0;
  constexpr int device = 1;
  constexpr int block = 2;
  constexpr int thread = 10;
  CHECK(run("fenced", 2, release, system) == "");
  CHECK(run("fenced", 2, release, device) == "");
  CHECK(run("fenced", 1, release, block) == "");
  CHECK_THAT(run("fenced", 2, release, block),
             test::Contains("source.cu:12", "between the blocks"));
  CHECK_THAT(run("fenced", 1, release, thread), test::Contains("source.cu:12"));
  CHECK_THAT(run("fenced", 1, relaxed, device), test::Contains("source.cu:12"));
}

TEST_CASE("Clang finds the same") {
  const auto clangs = installed_clangs();
  if (clangs.empty()) SKIP("no Clang of version 16 to 19 is installed");
  for (const std::string& clang : clangs) {
    CAPTURE(clang);
    test::in_child({{"GPUKIT_CXX", clang}}, [] {
      check_mistakes();
      check_kernels(test::read_file(KERNEL_FOLDER "/correct.cu"), {});
    });
  }
}
