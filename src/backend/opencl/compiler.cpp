#include "backend/opencl/compiler.hpp"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdlib>

#include "backend/opencl/parameters.hpp"
#include "backend/opencl/program.hpp"
#include "compile/source/diagnostics.hpp"
#include "compile/source/directives.hpp"
#include "compile/source/includes.hpp"
#include "compile/source/workspace.hpp"
#include "image/lexer.hpp"
#include "support/log.hpp"

namespace gpukit::backend::opencl {
namespace {

void check_job(const compile::Job& job) {
  if (job.format != GPUKIT_FORMAT_DEFAULT && job.format != GPUKIT_FORMAT_OPENCL) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "the target \"{}\" has only its own format; for PTX, a cubin or LTO IR, name a "
                  "CUDA architecture, such as \"sm_90\"",
                  job.target);
  }
  if ((job.flags & GPUKIT_COMPILE_RELOCATABLE) != 0) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "an OpenCL device has no relocatable code to link; compile the sources as one");
  }
}

// A driver would split it, and so find options that gpukit has not seen.
void check_one_option(const std::string& word) {
  const auto hidden = std::ranges::adjacent_find(
      word, [](unsigned char before, char c) { return std::isspace(before) != 0 && c == '-'; });
  if (hidden == word.end()) return;
  support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                "the raw option \"{}\" seems to hold several; give each on its own, or put such a "
                "value among the defines or include paths",
                word);
}

// Moves -I and -D to where the includes can be followed, and returns the other raw options.
std::string take_search_options(compile::Job& job) {
  std::string others;
  const std::vector<std::string> words = std::exchange(job.raw_options, {});
  for (auto word = words.begin(); word != words.end(); ++word) {
    check_one_option(*word);
    const bool folder = word->starts_with("-I");
    if (!folder && !word->starts_with("-D")) {
      (others += ' ') += job.raw_options.emplace_back(*word);
      continue;
    }
    const bool apart = word->size() == 2 && word + 1 != words.end();
    std::string value = apart ? *++word : word->substr(2);
    value.erase(0, value.find_first_not_of(' '));
    if (folder) job.include_paths.push_back(compile::absolute_path(value));
    if (!folder) job.defines.push_back(value);
  }
  return others;
}

// A word that only CUDA C++ has, unless the text is also written for OpenCL; otherwise "".
std::string_view cuda_word_in(std::string_view text) {
  std::string_view found;
  compile::Lexer lexer{text};
  while (const compile::Token token = lexer.next()) {
    if (token == "__kernel" || token == "__OPENCL_VERSION__") return "";
    if (found.empty() && (token == "__global__" || token == "__device__" || token == "threadIdx")) {
      found = token.text;
    }
  }
  return found;
}

void replace_all(std::string& text, const std::string& old, const std::string& with) {
  for (std::size_t at = 0; (at = text.find(old, at)) != std::string::npos; at += with.size()) {
    text.replace(at, old.size(), with);
  }
}

// NVIDIA's compiler ignores #line: it calls the text "<kernel>", and counts the prefix's lines too.
void restore_lines(std::string& log, const std::string& name, std::ptrdiff_t prefix_lines) {
  constexpr std::string_view mark = "<kernel>:";
  for (std::size_t at = 0; (at = log.find(mark, at)) != std::string::npos; ++at) {
    const char* const start = &log[at];
    char* end = nullptr;
    const long line = std::strtol(start + mark.size(), &end, 10) - prefix_lines;
    if (line < 1) continue;
    const std::string place = support::format("{}:{}", name, line);
    log.replace(at, static_cast<std::size_t>(end - start), place);
    at += place.size() - 1;
  }
}

std::string binary_of(const ProgramRef& program) {
  const auto get = cl().GetProgramInfo;
  std::string binary(query<std::size_t>(get, program.get(), CL_PROGRAM_BINARY_SIZES), '\0');
  if (binary.empty()) support::fail(GPUKIT_ERROR_DRIVER, "the OpenCL driver made no binary");
  char* start = binary.data();
  check(get(program.get(), CL_PROGRAM_BINARIES, sizeof(char*), &start, nullptr),
        "get a program's binary");
  return binary;
}

// Drivers take their options as one string, and do not agree on quoting. So defines go into the
// text, and include paths are reached through links.
class Compilation {
 public:
  Compilation(ClDevice& device, compile::Job job) : device_(device), job_(std::move(job)) {}

  compile::Result run() {
    const std::string raw = take_search_options(job_);
    // PoCL looks in the working folder before any other.
    auto sources = compile::gather_sources(
        job_, {.copy_prefix = workspace_.copy_prefix(), .header_prefix = link_to_headers() + '/'});
    compile::check_host_options(job_.raw_options, sources.inputs);

    const std::string prefix = defines() + compile::line_directive(job_.name);
    const std::string text = prefix + sources.text + '\n';
    const std::string all_options = options(sources.headers) + raw;
    const ProgramRef program = create_program(text);
    Built built = build_program(program, device_, all_options);
    for (std::size_t i = 0; i < job_.include_paths.size(); ++i) {
      replace_all(built.log, link_to(i), job_.include_paths[i]);
    }
    restore_lines(built.log, job_.name, std::ranges::count(prefix, '\n'));
    if (built.code != CL_SUCCESS) explain(built, raw);

    compile::Image image;
    image.bytes = binary_of(program);
    image.target = job_.target;
    image.log = sources.warnings;
    compile::append_line(image.log, built.log);
    image.kernels = list_kernels(program);
    resolve_type_names(image.kernels, device_.id, [&](const std::string& suffix) {
      ProgramRef again = create_program(text + '\n' + suffix);
      const Built answer = build_program(again, device_, all_options + " -w");
      if (answer.code == CL_SUCCESS) return again;
      support::inform("{}: typedef and struct parameters go unchecked:\n{}", job_.name, answer.log);
      return ProgramRef{};
    });
    return {pack(std::move(image)), std::move(sources.inputs)};
  }

 private:
  [[nodiscard]] ProgramRef create_program(const std::string& text) const {
    const char* start = text.c_str();
    return ProgramRef{create("create a program", cl().CreateProgramWithSource,
                             session_->context.get(), 1U, &start, nullptr)};
  }

  [[nodiscard]] std::string defines() const {
    return compile::line_directive("the defines") + compile::define_lines(job_.defines);
  }

  [[nodiscard]] std::string link_to(std::size_t include_path) const {
    return workspace_.path(support::format("{}-path", include_path));
  }

  [[nodiscard]] std::string link_to_headers() const { return workspace_.path("supplied"); }

  // The workspace's name is new each time, which also gets past drivers' own caches: some of them
  // do not notice that a header has changed.
  [[nodiscard]] std::string options(const std::vector<compile::Header>& headers) const {
    std::string all = "-cl-kernel-arg-info";
    if ((job_.flags & GPUKIT_COMPILE_DEBUG) != 0) all += " -cl-opt-disable";
    const auto search = [&](const std::string& folder, const std::string& link) {
      if (symlink(folder.c_str(), link.c_str()) != 0) support::fail_errno(errno, "create " + link);
      all += link.find(' ') == std::string::npos ? " -I " + link : " -I \"" + link + '"';
    };
    search(workspace_.write_headers(headers), link_to_headers());
    for (std::size_t i = 0; i < job_.include_paths.size(); ++i) {
      search(job_.include_paths[i], link_to(i));
    }
    return all;
  }

  [[noreturn]] void explain(const Built& built, const std::string& raw) const {
    if (const auto word = cuda_word_in(job_.text); !word.empty()) {
      support::fail(
          GPUKIT_ERROR_UNSUPPORTED,
          "{} is CUDA source (it uses {}), but {} compiles OpenCL C; choose a CUDA or CPU "
          "device, or write the kernel with <gpukit/portable.h>\n{}",
          job_.name, word, job_.target, built.log);
    }
    const std::string action = support::format("compile {} for {}{}", job_.name, job_.target,
                                               raw.empty() ? "" : " with the raw options" + raw);
    const support::Error error = error_of(built.code, action);
    // NVIDIA's driver reports what its assembler refuses as an invalid binary.
    throw support::Error{built.code == CL_INVALID_BINARY ? GPUKIT_ERROR_COMPILE : error.status(),
                         support::format("{}\n{}", error.what(), built.log), built.code};
  }

  ClDevice& device_;
  SharedSession session_ = device_.any_session();
  compile::Job job_;
  compile::Workspace workspace_;
};

}  // namespace

compile::Result compile_for(ClDevice& device, compile::Job job) {
  check_job(job);
  return Compilation{device, std::move(job)}.run();
}

}  // namespace gpukit::backend::opencl
