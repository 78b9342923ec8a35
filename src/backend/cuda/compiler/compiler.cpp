#include "backend/cuda/compiler/compiler.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "backend/cuda/compiler/linker.hpp"
#include "backend/cuda/compiler/nvrtc.hpp"
#include "backend/cuda/compiler/stand_ins.hpp"
#include "backend/cuda/compiler/target.hpp"
#include "backend/cuda/compiler/toolkit.hpp"
#include "backend/cuda/image/inspect.hpp"
#include "backend/cuda/image/notes.hpp"
#include "compile/source/diagnostics.hpp"
#include "compile/source/directives.hpp"
#include "compile/source/program/program.hpp"
#include "compile/source/structs.hpp"
#include "image/names.hpp"
#include "support/error.hpp"

namespace gpukit::backend::cuda {
namespace {

using Words = std::vector<std::string>;

constexpr auto npos = std::string::npos;
constexpr std::string_view probe_file = "gpukit-probes";
constexpr auto struct_probe_helpers = R"(
template <int, class> __global__ void __gpukit_struct() {}
#define __gpukit_offset(overlay, field) int((const char*)&field - (const char*)&overlay)
)";
constexpr std::string_view builtin_file = "__nv_nvrtc_builtin_header.h";
constexpr std::string_view name_file = "__nv_name_map";  // NVRTC's name for the kernel names

// The value of "-Ivalue", "-I=value", "--long=value", or either name and then the value.
std::optional<std::string> take_value(std::span<const std::string>& rest, std::string_view brief,
                                      std::string_view full) {
  for (const std::string_view name : {full, full.substr(1), brief}) {
    if (!rest.front().starts_with(name)) continue;
    std::string value = rest.front().substr(name.size());
    if (value.empty() && rest.size() > 1) {
      rest = rest.subspan(1);
      return rest.front();
    }
    if (value.starts_with('=') || value.starts_with(' ')) return value.substr(1);
    if (name.size() == 2) return value;
  }
  return std::nullopt;
}

// These make the result depend on files that are not followed, or write files of their own.
bool defeats_cache(std::string_view option) {
  constexpr std::array<std::string_view, 6> marks{"pch",          "-time", "no-source-include",
                                                  "options-file", "-optf", "-profile"};
  return std::ranges::any_of(marks, [&](auto mark) { return option.find(mark) != npos; });
}

// A job with the raw options that decide which files are read moved to where they can be followed.
struct Request {
  explicit Request(compile::Job original) : job(std::move(original)) {
    const Words raw = std::exchange(job.raw_options, {});
    for (std::span rest{raw}; !rest.empty(); rest = rest.subspan(1)) {
      if (const auto folder = take_value(rest, "-I", "--include-path")) {
        job.include_paths.push_back(compile::absolute_path(*folder));
      } else if (const auto define = take_value(rest, "-D", "--define-macro")) {
        job.defines.push_back(*define);
      } else if (const auto file = take_value(rest, "-include", "--pre-include")) {
        first.add(job, *file);
      } else if (take_value(rest, "-arch", "--gpu-architecture")) {
        support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                      "a raw option sets the architecture, but the target is {}; to choose "
                      "another, compile an image for it",
                      job.target);
      } else {
        if (defeats_cache(rest.front())) unfollowed = rest.front();
        job.raw_options.push_back(rest.front());
      }
    }
  }

  compile::Job job;
  compile::PreIncludes first;
  std::string unfollowed;  // an option that defeats the cache
};

Words options_of(const compile::Job& job, const Output& output) {
  // What has no annotation is for the device, since host code is left out.
  Words options{"-arch=" + output.target.name(), "-default-device"};
  // NVRTC's own cache starts the driver, and gpukit's has already missed.
  if (nvrtc_facts().is_at_least(12, 9)) options.emplace_back("-no-cache");
  if (output.format == GPUKIT_FORMAT_LTOIR) options.emplace_back("-dlto");
  if ((job.flags & GPUKIT_COMPILE_RELOCATABLE) != 0) options.emplace_back("-rdc=true");
  if ((job.flags & GPUKIT_COMPILE_DEBUG) != 0) {
    options.emplace_back("-G");
  } else if ((job.flags & GPUKIT_COMPILE_LINE_INFO) != 0) {
    options.emplace_back("-lineinfo");
  }
  for (const auto& define : job.defines) options.push_back("-D" + define);
  for (const auto& folder : job.include_paths) options.push_back("-I" + folder);
  for (const auto& folder : nvrtc_files().include_folders) options.push_back("-I" + folder);
  options.insert(options.end(), job.raw_options.begin(), job.raw_options.end());
  return options;
}

std::string probe_of(const std::string& kernel) {
  return support::format("__gpukit_probe<decltype(&::{})>", kernel);
}

// An extern "C" kernel's symbol has no types, but that of a template instantiated on its type has.
// The template is only declared, so it leaves no trace in the image. If a name turns out not to be
// a kernel, as under a false #if, "::name" finds the substitute here in its place.
std::string probe_text(const Words& kernels, const Words& named) {
  std::string text = support::format(
      "\n\n#line 1 \"{}\"\n#pragma nv_diag_suppress 177\n"
      "template <class> __global__ void __gpukit_probe();\nnamespace __gpukit_absent {{\n",
      probe_file);
  for (const auto& kernel : kernels) {
    if (std::ranges::count(named, kernel) == 0) {
      text += support::format("__device__ int {}();\n", kernel);
    }
  }
  return text + "}\nusing namespace __gpukit_absent;\n";
}

compile::Search header_search() {
  return {.fallbacks = stand_in_headers(), .system_folders = nvrtc_files().include_folders};
}

// One text, which may take several runs of NVRTC.
class Compilation {
 public:
  Compilation(compile::Attempt source, const Output& output)
      : source_(std::move(source)), output_(output) {
    gather();
    const auto& declared = sources_.declarations;
    if (!declared.has_extern_c) return;
    std::ranges::set_difference(declared.kernels, declared.templates, std::back_inserter(probed_));
  }

  compile::Result run() {
    nvrtcResult result = attempt();
    while (result != NVRTC_SUCCESS && (delay_defines() || add_missed_headers() || drop_probes())) {
      result = attempt();
    }
    if (result != NVRTC_SUCCESS) fail(result);
    check_calls();
    return {describe(), std::move(sources_.inputs)};
  }

 private:
  void gather() {
    compile::Search search = header_search();
    if (source_.as_nvcc) {
      search.edit = [&](const std::string& name, std::string& text) {
        source_.edit(name, text);
        unmark_host_functions(name, text);
        if (source_.long_int64) use_long_int64(name, text);
      };
    }
    sources_ = source_.first.gather(job_, search);
  }

  nvrtcResult attempt() {
    Words names = job_.kernel_names;
    std::ranges::transform(probed_, std::back_inserter(names), probe_of);
    const std::string probes = probed_.empty() ? "" : probe_text(probed_, job_.kernel_names);
    program_.emplace(job_.name, sources_.text + probes, sources_.headers);
    const nvrtcResult result = program_->compile(options(), names);
    log_ = without_stand_in_warnings(program_->log());
    return result;
  }

  [[nodiscard]] Words options() const {
    Words all = options_of(job_, output_);
    if (source_.as_nvcc) all.emplace_back("-device-int128");
    return all;
  }

  [[nodiscard]] compile::ProbeAnswer probe_structs(const std::string& text,
                                                   std::span<const std::string> probes) const {
    std::string whole = sources_.text + "\n\n";
    for (const auto& macro : compile::words_to_shield(text, sources_.own_macros))
      whole += support::format("#undef {}\n", macro);
    whole += struct_probe_helpers + text;
    Program program{job_.name, whole, sources_.headers};
    Words quick = options();
    quick.insert(quick.end(), {"-fdevice-syntax-only", "-w"});
    if (program.compile(quick, probes) != NVRTC_SUCCESS) return {{}, program.log()};
    Words symbols;
    for (const auto& probe : probes) symbols.push_back(program.symbol_of(probe));
    return {symbols, ""};
  }

  // NVRTC's own header sees the defines too, and one such as T=float wrecks it. Those that it may
  // test stay where they are.
  bool delay_defines() {
    if (compile::first_error(log_).find(builtin_file) == npos) return false;
    const auto can_wait = [](const std::string& define) {
      return !define.starts_with('_') && !define.starts_with("CUDA_") &&
             !define.starts_with("NDEBUG");
    };
    std::vector<std::string> delayed;
    std::ranges::copy_if(job_.defines, std::back_inserter(delayed), can_wait);
    if (delayed.empty()) return false;
    source_.first.define_first(delayed);
    std::erase_if(job_.defines, can_wait);
    gather();
    return true;
  }

  // Only on demand, since a source that is written for NVRTC may define the same names itself.
  bool add_missed_headers() {
    bool added = false;
    for (const auto& name : stand_ins_missed_in(log_)) {
      added = source_.first.add_first(name) || added;
    }
    if (added) gather();
    return added;
  }

  // The user must never see an error that the probes caused or took part in.
  bool drop_probes() {
    if (probed_.empty() || (log_.find(probe_file) == npos && log_.find(name_file) == npos)) {
      return false;
    }
    probed_.clear();
    return true;
  }

  // For a cubin the assembler finds these, and for relocatable code the linker.
  void check_calls() const {
    const bool relocatable = (job_.flags & GPUKIT_COMPILE_RELOCATABLE) != 0;
    if (source_.bodiless.empty() || output_.format != GPUKIT_FORMAT_PTX || relocatable) return;
    const std::string ptx = program_->output(GPUKIT_FORMAT_PTX);
    for (std::size_t at = 0; (at = ptx.find("\n.extern .func", at + 1)) != npos;) {
      const std::string line = ptx.substr(at, ptx.find('\n', at + 1) - at);
      const std::string error = "error: undefined reference to" + line.substr(line.rfind(' '));
      const auto is_it = [&](const auto& name) { return compile::names_symbol(error, name); };
      if (std::ranges::any_of(source_.bodiless, is_it)) {
        support::fail(GPUKIT_ERROR_COMPILE, "cannot compile {} for {}:\n{}", job_.name, job_.target,
                      error);
      }
    }
  }

  [[noreturn]] void fail(nvrtcResult result) const {
    std::string message =
        support::format("cannot compile {} for {}:\n{}", job_.name, job_.target, log_);
    if (log_.find(name_file) != npos) {
      message += support::format("\n{} stands for the kernel names in the options: {}", name_file,
                                 support::join(job_.kernel_names));
    }
    if (log_.find("open source file") != npos && nvrtc_files().include_folders.empty()) {
      message += support::format(
          "\nthere are no CUDA headers beside {}; install them, or add an include path",
          nvrtc_files().path);
    } else if (const auto advice = name_missing_wheel(log_, nvrtc_files().include_folders);
               !advice.empty()) {
      message += '\n' + advice;
    }
    if ((log_.find("device-side kernel launch") != npos ||
         log_.find("separate compilation") != npos) &&
        (job_.flags & GPUKIT_COMPILE_RELOCATABLE) == 0) {
      message +=
          "\na kernel that launches a kernel must be compiled as relocatable and then "
          "linked, as `gpukit link` does";
    }
    if (output_.target.number != parse_target(job_.target).value().number) {
      message += support::format("\nNVRTC {} does not know {}, so it compiled for {}",
                                 nvrtc_facts().version, job_.target, output_.target.name());
    }
    throw support::Error(GPUKIT_ERROR_COMPILE, message, result);
  }

  [[nodiscard]] compile::Image describe() const {
    std::string bytes = program_->output(output_.format);
    if (bytes.empty()) {
      support::fail(GPUKIT_ERROR_COMPILE,
                    "with the raw options {}, NVRTC made no image of the "
                    "format that was asked for",
                    support::join(job_.raw_options));
    }
    compile::Image image = compile::inspect(std::move(bytes));
    image.target = Target{false, output_.target.number, output_.target.suffix}.name();
    image.log = sources_.warnings;
    compile::append_line(image.log, log_);
    if (output_.format == GPUKIT_FORMAT_LTOIR) {
      image.hints = hints();
    } else {
      compile::apply_hints(image, hints());
    }
    if (output_.format == GPUKIT_FORMAT_CUBIN) {
      compile::apply_hints(image, compile::inspect(program_->output(GPUKIT_FORMAT_PTX)).kernels);
    }
    compile::describe_structs(image.kernels, std::bind_front(&Compilation::probe_structs, this));
    const auto& templates = sources_.declarations.templates;
    image.unnamed_templates.assign(templates.begin(), templates.end());
    compile::write_notes(image);
    return image;
  }

  [[nodiscard]] std::vector<compile::Kernel> hints() const {
    std::vector<compile::Kernel> all;
    all.reserve(job_.kernel_names.size() + probed_.size());
    for (const auto& name : job_.kernel_names) {
      all.push_back({{name, program_->symbol_of(name), {name}}, {}});
    }
    for (const auto& name : probed_) {
      if (auto parameters = compile::probed_parameters(program_->symbol_of(probe_of(name)))) {
        all.push_back({{name, name, {}}, std::move(*parameters)});
      }
    }
    return all;
  }

  compile::Attempt source_;
  compile::Job& job_ = source_.job;
  Output output_;
  compile::Sources sources_;
  Words probed_;
  std::optional<Program> program_;
  std::string log_;
};

// Those of NVRTC's macros that programs test.
std::string predefined_macros(const compile::Job& job, const Output& output) {
  const NvrtcFacts& nvrtc = nvrtc_facts();
  const auto& target = output.target;
  Words macros{"__CUDACC__",
               "__CUDACC_RTC__",
               "__CUDACC_RTC_INT128__",
               "__EDG__",
               "__CUDA_RUNTIME_H__",
               "__DRIVER_TYPES_H__",
               "__VECTOR_TYPES_H__",
               "__VECTOR_FUNCTIONS_H__",
               "__HOST_DEFINES_H__",
               "CUDARTAPI",
               support::format("__CUDA_ARCH__={}0", target.number),
               support::format("__CUDACC_VER_MAJOR__={}", nvrtc.major),
               support::format("__CUDACC_VER_MINOR__={}", nvrtc.minor),
               support::format("CUDART_VERSION={}", nvrtc.major * 1000 + nvrtc.minor * 10),
               "__CUDART_API_VERSION=CUDART_VERSION"};
  if (target.name().ends_with('a')) {
    macros.push_back(support::format("__CUDA_ARCH_FEAT_SM{}_ALL", target.number));
    if (nvrtc.is_at_least(12, 9)) macros.emplace_back("__CUDA_ARCH_SPECIFIC__=__CUDA_ARCH__");
  }
  if ((job.flags & GPUKIT_COMPILE_RELOCATABLE) != 0) macros.emplace_back("__CUDACC_RDC__");
  if ((job.flags & GPUKIT_COMPILE_DEBUG) != 0) macros.emplace_back("__CUDACC_DEBUG__");
  return compile::gpu_macros(std::move(macros), job.raw_options);
}

compile::Result compile_with_nvrtc(const compile::Job& job) {
  const Request request{job};
  const Output output = choose_output(parse_target(job.target).value(), job.format,
                                      nvrtc_facts().architectures, nvrtc_facts().version);
  compile::Result result = compile::compile_cuda_source(
      request.job, request.first,
      {.compile = [&](const compile::Attempt& source) { return Compilation{source, output}.run(); },
       .search = header_search(),
       .toolkit_folders = nvrtc_files().include_folders,
       .predefined = [&](const compile::Job& each) { return predefined_macros(each, output); }});
  if (!request.unfollowed.empty())
    result.inputs.give_up(compile::gap_of_option(request.unfollowed));
  return result;
}

class CudaCompiler final : public compile::Compiler {
 public:
  std::string identity(const compile::Job& /*job*/) override { return nvrtc_files().identity; }
  compile::Result compile(const compile::Job& job) override {
    if (!compile::ptx_version(job.text).empty()) return {assemble_ptx(job), {}};
    return compile_with_nvrtc(job);
  }
  compile::Image link(const compile::LinkJob& job) override { return link_images(job); }
};

Dependency::Found open_nvrtc() {
  return {nvrtc_facts().version, nvrtc_files().path};
}

}  // namespace

compile::Compiler* compiler_for(std::string_view target) {
  return parse_target(target) ? &support::immortal<CudaCompiler>() : nullptr;
}

std::vector<Dependency> compiler_dependencies() {
  return {{"nvrtc", open_nvrtc}, {"nvjitlink", open_linker}};
}

}  // namespace gpukit::backend::cuda
