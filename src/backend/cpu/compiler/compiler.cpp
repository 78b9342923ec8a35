#include "backend/cpu/compiler/compiler.hpp"

#include <algorithm>
#include <array>

#include "backend/cpu/check/instrument.hpp"
#include "backend/cpu/compiler/describe.hpp"
#include "backend/cpu/compiler/libraries.hpp"
#include "backend/cpu/compiler/options.hpp"
#include "backend/cpu/compiler/translate.hpp"
#include "backend/cuda/compiler/toolkit.hpp"
#include "compile/cache/cache.hpp"
#include "compile/source/diagnostics.hpp"
#include "compile/source/directives.hpp"
#include "compile/source/program/program.hpp"
#include "compile/source/structs.hpp"
#include "compile/source/workspace.hpp"
#include "support/error.hpp"
#include "support/files.hpp"

namespace gpukit::backend::cpu {

namespace {

constexpr auto npos = std::string::npos;

// The prelude has all that a kernel can use of these, apart from the version.
constexpr auto version_macros = "#define CUDA_VERSION 12040\n#define CUDART_VERSION 12040\n";
constexpr std::array toolkit_stand_ins{"cuda.h",
                                       "cuda_runtime.h",
                                       "cuda_runtime_api.h",
                                       "device_launch_parameters.h",
                                       "device_functions.h",
                                       "vector_types.h",
                                       "vector_functions.h",
                                       "math_functions.h"};

constexpr std::array hip_stand_ins{"hip/hip_runtime_api.h", "hip/hip_common.h",
                                   "hip/hip_vector_types.h", "hip/device_functions.h",
                                   "hip/math_functions.h"};

// What a compile fails with, "gpukit_cpu: " and `what`, if it needs something that only a GPU has.
struct Refusal {
  std::string_view what;
  std::string_view reason;
};

constexpr std::array refusals{
    Refusal{"inline PTX", "only a GPU runs it; put it under #ifndef __GPUKIT_CPU__"},
    Refusal{"this part of CUB",
            "it has the reductions, scans, loads and stores of blocks and warps"},
    Refusal{"libcu++ or Thrust", "each needs the CUDA toolkit's headers; set GPUKIT_CUDA_PATH"},
    Refusal{"this <cuda/pipeline>", "use the headers of CUDA 12.9 or later, or <cuda_pipeline.h>"},
    Refusal{"cuRAND", "it needs the CUDA toolkit's headers; set GPUKIT_CUDA_PATH"},
    Refusal{"tiles wider than a warp", "use the block, or tiles of up to 32 threads"},
    Refusal{"warps of 64 lanes", "its warps have 32"},
    Refusal{"half precision", "it needs the CUDA toolkit's headers; set GPUKIT_CUDA_PATH"},
};

// One compile: preprocess, translate, compile, link.
class Build {
 public:
  Build(const compile::Attempt& source, const Options& options, const Words& toolkit)
      : source_(source), options_(options), toolkit_(toolkit) {}

  compile::Result run() {
    const auto libraries = list_library_headers(toolkit_);
    auto sources = source_.first.gather(
        job_,
        {.fallbacks = libraries, .copy_prefix = workspace_.copy_prefix(), .edit = source_.edit});
    library_headers_ = take_library_headers(sources.headers);
    compile::check_host_options(options_.language, sources.inputs);
    compile::append_line(log_, sources.warnings);
    if (!log_.empty()) log_ += '\n';
    const auto translation = translate(preprocess(sources));
    const auto object_bytes = compile_object(translation.text);
    const Object object{object_bytes};
    auto program = describe(job_, object, link(object));

    program.image.log = log_;
    compile::describe_structs(program.image.kernels, [&](const auto& text, auto probes) {
      return probe_structs(translation.text, text, probes);
    });
    for (const auto& name : std::set(translation.templates.begin(), translation.templates.end())) {
      const auto yields = [&](const auto& kernel) { return kernel.name.find(name + '<') != npos; };
      if (std::ranges::none_of(program.image.kernels, yields)) {
        program.image.unnamed_templates.push_back(name);
      }
    }
    // The system's headers, which gather_sources() did not follow.
    for (const auto& file : std::set(translation.files.begin(), translation.files.end())) {
      if (file.starts_with('<') || file.starts_with(workspace_.folder())) continue;
      sources.inputs.read.push_back(compile::absolute_path(file));
    }
    return {pack(std::move(program)), std::move(sources.inputs)};
  }

 private:
  std::string preprocess(const compile::Sources& sources) {
    write_runtime(sources.own_macros);
    Words words{"-E", "-U_FORTIFY_SOURCE", "-I" + workspace_.write_headers(sources.headers)};
    for (const auto& path : job_.include_paths) words.push_back("-I" + path);
    for (const auto& define : job_.defines) words.push_back("-D" + define);
    words.insert(words.end(), {"-isystem", workspace_.path("runtime"), "-include",
                               workspace_.path("runtime/gpukit_cpu/prelude.h")});
    // Ahead of another toolkit in /usr/local/include. Naming /usr/include would reorder the search.
    for (const auto& folder : toolkit_) {
      if (folder != "/usr/include") words.insert(words.end(), {"-isystem", folder});
    }
    words.insert(words.end(), options_.preprocessor.begin(), options_.preprocessor.end());
    words.push_back(workspace_.write("source/gpukit-source.cpp", main_text(sources.text)));
    return make("source.ii", words, options_.language);
  }

  [[nodiscard]] std::string main_text(const std::string& text) const {
    // A debugger finds the file by this name.
    const auto path = job_.folder + '/' + job_.name.substr(job_.name.rfind('/') + 1);
    const bool on_disk = !job_.folder.empty() && compile::stamp_of(path);
    auto all = compile::line_directive(on_disk ? path : job_.name) + text + "\n\n";
    for (int index = 0; const auto& name : job_.kernel_names) {
      all += compile::line_directive("the kernel name " + name);
      all += entry_for(name.starts_with('&') ? name : '&' + name, index++, 0) + '\n';
    }
    return all;
  }

  void write_runtime(const std::set<std::string>& macros) const {
    const auto write = [&](std::string_view name, std::string_view text) {
      workspace_.write("runtime/" + std::string{name}, text);
    };
    // One file's macros are expanded in another, so each is shielded from the words of all.
    std::set<std::string> words;
    for (const auto& file : runtime_files())
      words.merge(compile::words_to_shield(file.text, macros));
    for (const auto& [name, text] : runtime_files()) {
      write(name, compile::shielded(std::string{text}, words));
    }
    for (const char* name : toolkit_stand_ins) write(name, version_macros);
    for (const char* name : hip_stand_ins) write(name, "#include <hip/hip_runtime.h>\n");
    write("cooperative_groups/reduce.h", "#include <cooperative_groups.h>\n");
    write("cooperative_groups/scan.h", "#include <cooperative_groups.h>\n");
    write("cuda_pipeline_primitives.h", "#include <cuda_pipeline.h>\n");
    write("cuda_awbarrier_primitives.h", "#include <cuda_awbarrier.h>\n");
    for (const auto& name : library_headers_) write(name, wrapper_of(name));
  }

  std::string compile_object(const std::string& text) {
    if (checked_) {
      return check::compile_object(text, options_.language, toolkit_, workspace_,
                                   std::bind_front(&Build::make, this));
    }
    return make("kernels.o", {"-c", "-pipe", workspace_.write("translated.ii", text)},
                options_.language);
  }

  compile::ProbeAnswer probe_structs(const std::string& source, const std::string& text,
                                     std::span<const std::string> probes) {
    std::string whole = source + "\ntemplate <int, class> void __gpukit_struct();" +
                        std::string{compile::offset_helper} + text +
                        "# 1 \"gpukit-probes\"\nvoid (*__gpukit_structs[])() = {" +
                        support::join(probes) + "};\n";
    log_.clear();
    std::string bytes;
    try {
      bytes = make("structs.o",
                   {"-c", "-pipe", "-O0", "-g0", "-w", workspace_.write("structs.ii", whole)},
                   options_.language);
    } catch (const support::Error& error) {
      if (error.status() != GPUKIT_ERROR_COMPILE) throw;
      return {{}, log_};
    }
    const Object object{bytes};
    Words symbols;
    for (const auto& symbol : object.symbols()) symbols.emplace_back(symbol.name);
    return {symbols, ""};
  }

  std::string link(const Object& object) {
    // With code on pages of its own, those of a constant can be made writable.
    Words words{"-shared", "-nodefaultlibs", "-Wl,-z,defs,-z,separate-code",
                workspace_.path("kernels.o")};
    if (checked_) words.emplace_back(check::link_option);
    bool needs_cpp_library = false;  // reading it would double the time to link
    for (const auto& symbol : object.symbols()) {
      if (symbol.section != SHN_UNDEF) continue;
      if (symbol.type == STT_TLS) {
        words.push_back(support::format("-Wl,--defsym={}={}", symbol.name, dynamic_shared_symbol));
      } else if (symbol.name.starts_with("_Z") || symbol.name.starts_with("__cxa")) {
        needs_cpp_library = true;
      }
    }
    if (needs_cpp_library) words.emplace_back("-lstdc++");
    words.insert(words.end(), {"-lm", "-lc", "-lgcc"});
    return make("kernels.so", words, {});
  }

  // Runs the compiler, and returns the file that it made.
  std::string make(std::string_view output, const Words& words, const Words& options) {
    Words command{program_};
    command.insert(command.end(), options.begin(), options.end());
    command.insert(command.end(), words.begin(), words.end());
    command.insert(command.end(), {"-o", workspace_.path(output)});
    auto outcome = run_program(command);
    for (std::size_t at = 0; (at = outcome.output.find(workspace_.path(""), at)) != npos;) {
      outcome.output.erase(at, workspace_.path("").size());
    }
    log_ += outcome.output;
    // A compiler that fails removes its output, and says why.
    const bool made = compile::stamp_of(workspace_.path(output)).has_value();
    if (!outcome.succeeded.value_or(made || outcome.output.empty())) explain_failure();
    if (!made) {
      support::fail(GPUKIT_ERROR_UNAVAILABLE,
                    "{} made no output, so it is not a C++ compiler; set "
                    "GPUKIT_CXX to GCC or Clang",
                    program_);
    }
    return support::read_file(workspace_.path(output), compile::max_image_bytes);
  }

  [[noreturn]] void explain_failure() const {
    const auto mentions = [&](const auto& text) { return log_.find(text) != npos; };
    const auto lacks = [&](std::string_view folder) {
      return mentions(support::format("fatal error: {}", folder)) ||
             mentions(support::format("fatal error: '{}", folder));
    };
    if (const auto advice = cuda::name_missing_wheel(log_, toolkit_);
        !advice.empty() && !toolkit_.empty() && !lacks("cub/")) {
      support::fail(GPUKIT_ERROR_UNSUPPORTED, "{}: {}\n{}", job_.name, advice, log_);
    }
    const bool cub = lacks("cub/") || mentions("member of 'cub'") || mentions("in namespace 'cub'");
    const bool cccl = toolkit_.empty() && (lacks("cuda/") || lacks("thrust/"));
    for (const auto& [what, reason] : refusals) {
      if (mentions(support::format("gpukit_cpu: {}", what)) || (cub && what.ends_with("CUB")) ||
          (cccl && what.starts_with("libcu++"))) {
        support::fail(GPUKIT_ERROR_UNSUPPORTED, "{}: the CPU device does not support {}: {}\n{}",
                      job_.name, what, reason, log_);
      }
    }
    support::fail(GPUKIT_ERROR_COMPILE, "{} did not compile for the CPU device, with {}:\n{}",
                  job_.name, program_, log_);
  }

  const compile::Attempt& source_;
  const compile::Job& job_ = source_.job;
  const Options& options_;
  const Words& toolkit_;  // the folders of NVIDIA's headers
  const bool checked_ = (job_.flags & GPUKIT_COMPILE_CHECK) != 0;
  std::string program_ = find_host_compiler();
  compile::Workspace workspace_;
  Words library_headers_;
  std::string log_;
};

// Those of the macros that programs test.
std::string predefined_macros(const Options& options) {
  std::string text = compile::standard_macros(options.language) + version_macros;
  text +=
      compile::define_lines(Words{"__GNUC__=12", "__linux__", "__LP64__", "__STDC__", "assert(x)"});
  for (const auto& file : runtime_files()) {
    if (file.name.starts_with("gpukit_cpu/")) text += file.text;
  }
  return text;
}

compile::Result compile_with_host_compiler(compile::Job job) {
  const Options options = take_options(job);
  const Words toolkit = cuda::find_toolkit_headers();
  return compile::compile_cuda_source(
      job, options.first,
      {.compile =
           [&](const compile::Attempt& source) { return Build{source, options, toolkit}.run(); },
       .search = {},
       .toolkit_folders = toolkit,
       .predefined = [&](const compile::Job&) { return predefined_macros(options); }});
}

class HostCompiler final : public compile::Compiler {
 public:
  std::string identity(const compile::Job& /*job*/) override {
    static const auto runtime = [] {
      compile::Key key;
      for (const auto& file : runtime_files()) key.add(file.text);
      return key.hash();
    }();
    return support::format("cpu {:x} {} {}", runtime[0],
                           compile::file_identity(find_host_compiler()),
                           support::join(cuda::find_toolkit_headers()));
  }

  compile::Result compile(const compile::Job& job) override {
    if (job.format != GPUKIT_FORMAT_DEFAULT && job.format != GPUKIT_FORMAT_CPU) {
      support::fail(GPUKIT_ERROR_UNSUPPORTED,
                    "the target \"cpu\" has only its own format; for PTX, a cubin or LTO IR, name "
                    "a GPU's, such as \"sm_90\"");
    }
    if ((job.flags & GPUKIT_COMPILE_RELOCATABLE) != 0) {
      support::fail(GPUKIT_ERROR_UNSUPPORTED,
                    "the CPU device has no relocatable code to link; compile the sources as one");
    }
    return compile_with_host_compiler(job);
  }
};

}  // namespace

compile::Compiler& compiler() {
  return support::immortal<HostCompiler>();
}

Dependency::Found describe_host_compiler() {
  auto path = find_host_compiler();
  const auto [succeeded, output] = run_program({path, "--version"});
  auto version = output.substr(0, output.find('\n'));
  if (!succeeded.value_or(!version.empty())) {
    support::fail(GPUKIT_ERROR_UNAVAILABLE,
                  "the C++ compiler {} does not run ({}); set GPUKIT_CXX to GCC or Clang", path,
                  version);
  }
  return {std::move(version), std::move(path)};
}

}  // namespace gpukit::backend::cpu
