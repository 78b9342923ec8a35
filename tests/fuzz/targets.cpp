#include "targets.hpp"

#include <algorithm>

#include "backend/cpu/compiler/object.hpp"
#include "backend/cpu/compiler/translate.hpp"
#include "backend/cuda/compiler/target.hpp"
#include "backend/cuda/image/inspect.hpp"
#include "backend/hip/image/target.hpp"
#include "compile/cache/entry.hpp"
#include "compile/source/includes.hpp"
#include "compile/source/program/program.hpp"
#include "compile/source/text.hpp"
#include "core/device/device_names.hpp"
#include "image/names.hpp"
#include "support/error.hpp"

namespace fuzz {
namespace {

namespace compile = gpukit::compile;

void expect(bool condition, const char* promise) {
  if (!condition) throw std::logic_error(promise);
}

// A refusal must have the status that is documented for it.
template <class Function>
bool accepts(gpukit_status refusal, const Function& function) {
  try {
    function();
    return true;
  } catch (const gpukit::support::Error& error) {
    if (error.status() != refusal) throw;
    return false;
  }
}

std::vector<std::string> split(const std::string& input, char separator) {
  std::vector<std::string> parts(1);
  for (const char c : input) {
    if (c == separator) {
      parts.emplace_back();
    } else {
      parts.back() += c;
    }
  }
  return parts;
}

// The seeds steer each fuzzer to its format.
bool image(const std::string& input) {
  return accepts(GPUKIT_ERROR_INVALID_IMAGE, [&] {
    const auto result = compile::inspect(input);
    expect(compile::guess_format(result.bytes) == result.format, "the format is as it looks");
  });
}

// A line with the name to find, then a line for each symbol.
bool names(const std::string& input) {
  const auto lines = split(input, '\n');
  std::vector<compile::Kernel> kernels;
  for (const auto& symbol : std::span{lines}.subspan(1)) {
    kernels.push_back(compile::describe_kernel(symbol));
    compile::probed_parameters(symbol);
    const auto global = compile::describe_global(symbol);
    expect(compile::find_global({&global, 1}, global.name) == &global, "a global has its name");
  }
  compile::distinguish_overloads(kernels);
  try {
    expect(compile::find_kernel(kernels, lines[0], "module", {}) < kernels.size(), "in range");
    return true;
  } catch (const gpukit::support::Error&) {
    return false;
  }
}

bool text(const std::string& input) {
  return accepts(GPUKIT_ERROR_COMPILE, [&] {
    const std::string clean = compile::decode_text(input, "input");
    expect(clean.find_first_of(std::string{"\r\0", 2}) == std::string::npos, "the text is clean");
  });
}

// Only comments keep their slashes, so that no name leads to a real file.
std::string without_paths(const std::string& input) {
  std::string safe = input;
  for (std::size_t i = 0; i < safe.size(); ++i) {
    const bool in_comment_mark = (i > 0 && input[i - 1] == '*') || input[i + 1] == '*';
    if (input[i] == '/' && !in_comment_mark) safe[i] = '_';
  }
  return safe;
}

// The source and its headers "dir/1", "dir/2"..., with form feeds between them.
bool includes(const std::string& input) {
  const std::string safe = without_paths(input);
  const auto parts = split(safe, '\f');
  compile::Job job;
  job.text = parts[0];
  for (std::size_t i = 1; i < parts.size(); ++i) {
    job.headers.push_back({"dir/" + std::to_string(i), parts[i]});
  }
  job.headers.push_back({"dir/top", job.text});
  job.text = "#include <dir/top>\n" + job.text;
  const std::vector<compile::Header> fallbacks{{"stdint.h", ""}};
  const auto sources = compile::gather_sources(job, {fallbacks, {}, ""});
  expect(std::ranges::count(sources.text, '\n') == std::ranges::count(job.text, '\n'),
         "lines keep their numbers");
  return sources.inputs.complete();
}

// The compiler refuses the text as it is, then blames its first two lines, and then takes it.
bool program(const std::string& input) {
  compile::Job job;
  job.name = "a.cu";
  job.text = without_paths(input);
  int count = 0;
  const auto compiler = [&](const compile::Attempt& attempt) {
    expect(std::ranges::count(attempt.job.text, '\n') == std::ranges::count(job.text, '\n'),
           "lines keep their numbers");
    if (++count > 2) return compile::Result{};
    gpukit::support::fail(GPUKIT_ERROR_COMPILE, "no:\na.cu(1): error: a\na.cu(2): error: b");
  };
  return accepts(GPUKIT_ERROR_COMPILE, [&] {
    compile::compile_cuda_source(
        job, {}, {compiler, {}, {}, [](const compile::Job&) { return std::string{}; }});
  });
}

// Sealed here, since a fuzzer cannot get past a checksum.
bool entry(const std::string& input) {
  compile::decode_entry(input);
  const auto decoded = compile::decode_entry(compile::seal_entry(input));
  if (!decoded) return false;
  const std::string bytes = compile::encode_entry(*decoded);
  expect(compile::encode_entry(compile::decode_entry(bytes).value()) == bytes, "a round trip");
  return true;
}

bool target(const std::string& input) {
  namespace cuda = gpukit::backend::cuda;
  const auto parsed = cuda::parse_target(input);
  return parsed && accepts(GPUKIT_ERROR_UNSUPPORTED, [&] {
           const auto output = cuda::choose_output(*parsed, 0, std::array{75, 90, 120}, "13.0");
           expect(output.target.number <= parsed->number, "the output can run on the target");
         });
}

bool amd_target(const std::string& input) {
  const auto parsed = compile::parse_amd_target(input);
  if (!parsed) return false;
  expect(compile::parse_amd_target(parsed->name()).value().name() == parsed->name(),
         "a round trip");
  expect(parsed->is_generic() || parsed->runs_on(*parsed), "code runs on its own target");
  return parsed->wavefront_lanes() != 0;
}

bool object(const std::string& input) {
  return accepts(GPUKIT_ERROR_INVALID_IMAGE, [&] {
    const gpukit::backend::cpu::Object parsed{input};
    for (const auto& symbol : parsed.symbols()) {
      expect(parsed.reachable_from(symbol).size() <= parsed.symbols().size(), "no new symbols");
      (void)parsed.pointee(symbol, 0);
    }
  });
}

bool translation(const std::string& input) {
  return accepts(GPUKIT_ERROR_UNSUPPORTED, [&] { gpukit::backend::cpu::translate(input); });
}

bool device(const std::string& input) {
  const auto address = gpukit::core::parse_pci_address(input);
  if (address && !address->starts_with(':')) {
    expect(gpukit::core::parse_pci_address(*address) == address, "an address stays as it is");
  }
  return address || gpukit::core::parse_uuid(input);
}

}  // namespace

const std::map<std::string, Target>& targets() {
  static const std::map<std::string, Target> all{
      {"cubin", image},       {"fatbin", image},
      {"ptx", image},         {"names", names},
      {"text", text},         {"includes", includes},
      {"entry", entry},       {"target", target},
      {"object", object},     {"translation", translation},
      {"device", device},     {"program", program},
      {"code_object", image}, {"amd_target", amd_target}};
  return all;
}

}  // namespace fuzz
