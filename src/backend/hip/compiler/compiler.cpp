#include "backend/hip/compiler/compiler.hpp"

#include <algorithm>
#include <array>
#include <functional>

#include "backend/cuda/image/inspect.hpp"
#include "backend/cuda/image/notes.hpp"
#include "backend/hip/compiler/dialect.hpp"
#include "backend/hip/compiler/headers.hpp"
#include "backend/hip/compiler/hints.hpp"
#include "backend/hip/compiler/hiprtc.hpp"
#include "backend/hip/image/amd_image.hpp"
#include "backend/hip/image/code_object.hpp"
#include "compile/source/diagnostics.hpp"
#include "compile/source/directives.hpp"
#include "compile/source/program/program.hpp"
#include "compile/source/raw_options.hpp"
#include "compile/source/structs.hpp"
#include "image/names.hpp"
#include "support/error.hpp"

namespace gpukit::backend::hip {
namespace {

using support::fail;
using Words = std::vector<std::string>;

constexpr auto npos = std::string::npos;
constexpr std::string_view probe_file = "gpukit-probes";
constexpr std::string_view name_file = "gpukit-kernel-names";

// All that decides a compile, but for its text.
struct Setting {
  compile::AmdTarget target;
  compile::RawOptions raw;
  Dialect dialect;
};

void refuse_options(const compile::Job& job) {
  constexpr std::array starts{
      "--offload-arch",     "--cuda-gpu-arch", "-mcpu",   "-march",   "-mwavefrontsize",
      "-mno-wavefrontsize", "-fgpu-rdc",       "-target", "--target", "-mcode-object-version",
      "--hiprtc-no-builtin"};
  for (const std::string& option : job.raw_options) {
    if (std::ranges::none_of(starts, [&](const char* start) { return option.starts_with(start); }))
      continue;
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "the raw option {} would change what {} is compiled for; leave it out, or name another "
         "target",
         option, job.name);
  }
}

// hiprtc's own header would see them too, and one such as T=float wrecks it.
bool is_for_builtin_header(const std::string& define) {
  return define.starts_with('_') || define.starts_with("HIP_") || define.starts_with("NDEBUG");
}

// An extern "C" kernel's symbol has no types, but that of a variable template on its type has. If a
// name turns out not to be a kernel, as under a false #if, "::name" finds the substitute here.
std::string signature_probes(const Words& kernels, const Words& named) {
  std::string substitutes;
  std::string instances;
  for (std::size_t i = 0; i < kernels.size(); ++i) {
    if (std::ranges::count(named, kernels[i]) == 0)
      substitutes += support::format("__device__ int {}();\n", kernels[i]);
    instances += support::format("template __device__ char __gpukit_probe<decltype(&::{}), {}>;\n",
                                 kernels[i], i);
  }
  return support::format(
      "#line 1 \"{}\"\ntemplate <class, int> __attribute__((used)) __device__ char "
      "__gpukit_probe;\n"
      "namespace __gpukit_absent {{\n{}}}\nusing namespace __gpukit_absent;\n{}",
      probe_file, substitutes, instances);
}

// hiprtc adds lines of its own for each kernel name. An error in those gets the name as its place.
std::string with_kernel_names(std::string log, const Words& names) {
  const std::string place = support::format("{}:", name_file);
  for (std::size_t at = 0; (at = log.find(place, at)) != npos; ++at) {
    const std::size_t quote = std::min(log.find('\n', at), log.size() - 1) + 1;
    const std::string line = log.substr(quote, log.find('\n', quote) - quote);
    const auto name = std::ranges::find_if(
        names, [&](const std::string& each) { return line.find('"' + each + '"') != npos; });
    if (name != names.end()) log.replace(at, log.find(": ", at) - at, "the kernel name " + *name);
  }
  return log;
}

// One text, which may take several runs of hiprtc.
class Compilation {
 public:
  Compilation(const compile::Attempt& source, const Setting& setting)
      : job_(source.job), setting_(setting) {
    compile::Search search = header_search();
    search.copy_prefix = workspace_.copy_prefix();
    search.edit = source.edit;
    sources_ = source.first.gather(job_, search);
    compile::check_host_options(setting.raw.passed, sources_.inputs);
    const auto& declared = sources_.declarations;
    if (declared.has_extern_c)
      std::ranges::set_difference(declared.kernels, declared.templates,
                                  std::back_inserter(probed_));
  }

  compile::Result run() {
    HiprtcRun run = attempt();
    // Clang lets no kernel be declared twice where all is for the device.
    if (run.code.empty() && all_is_for_device_ && run.log.find("'global' ") != npos &&
        run.log.find("attributes are not compatible") != npos) {
      all_is_for_device_ = false;
      run = attempt();
    }
    // The user must never see an error that the probes caused or took part in.
    if (run.code.empty() && run.log.find(probe_file) != npos) {
      probed_.clear();
      run = attempt();
    }
    if (run.code.empty()) refuse(run);
    return {describe(std::move(run)), std::move(sources_.inputs)};
  }

 private:
  [[nodiscard]] Words options() const {
    // The host's headers are not for a GPU.
    Words all{"-nostdinc", "-std=c++17", "-Wno-unknown-pragmas", "-Wno-pass-failed",
              "-I" + workspace_.write_headers(sources_.headers)};
    for (const auto& folder : job_.include_paths) all.push_back("-I" + folder);
    all.insert(all.end(), {"-isystem", write_prelude(workspace_)});
    for (const auto& folder : hiprtc_files().include_folders)
      all.insert(all.end(), {"-isystem", folder});
    for (const auto& define : setting_.dialect.defines()) all.push_back("-D" + define);
    for (const auto& define : job_.defines) {
      if (is_for_builtin_header(define)) all.push_back("-D" + define);
    }
    // As nvcc takes it.
    if (!setting_.dialect.is_hip)
      all.insert(all.end(), {"-Wno-c++11-narrowing", "-Wno-register", "-fno-strict-aliasing"});
    if ((job_.flags & GPUKIT_COMPILE_DEBUG) != 0) {
      all.insert(all.end(), {"-O0", "-g"});
    } else if ((job_.flags & GPUKIT_COMPILE_LINE_INFO) != 0) {
      all.emplace_back("-gline-tables-only");
    }
    if (setting_.raw.keeps_products_apart) all.emplace_back("-ffp-contract=off");
    all.insert(all.end(), setting_.raw.passed.begin(), setting_.raw.passed.end());
    return all;
  }

  [[nodiscard]] std::string text_with(std::string_view after) const {
    Words defines = job_.defines;
    std::erase_if(defines, is_for_builtin_header);
    std::string macros = compile::define_lines(defines);
    for (const std::string& name : setting_.raw.undefined) macros += "#undef " + name + '\n';
    const auto pragma = [&](const char* edge) {
      return all_is_for_device_ ? support::format("#pragma clang force_cuda_host_device {}\n", edge)
                                : "";
    };
    return support::format("{}#include <{}>\n{}{}{}{}\n\n{}{}{}", setting_.dialect.before_prelude(),
                           prelude_header, macros, pragma("begin"),
                           compile::line_directive(job_.name), sources_.text, pragma("end"), after,
                           compile::line_directive(name_file));
  }

  [[nodiscard]] HiprtcRun attempt() const {
    const std::string probes = probed_.empty() ? "" : signature_probes(probed_, job_.kernel_names);
    HiprtcRun run = run_hiprtc(setting_.target, text_with(probes), options(), job_.kernel_names);
    for (const std::string& folder : {workspace_.path("prelude/"), workspace_.path("")}) {
      for (std::size_t at = 0; (at = run.log.find(folder, at)) != npos;)
        run.log.erase(at, folder.size());
    }
    return run;
  }

  [[nodiscard]] compile::ProbeAnswer probe_structs(const std::string& text,
                                                   std::span<const std::string> probes) const {
    std::string whole;
    for (const auto& macro : compile::words_to_shield(text, sources_.own_macros))
      whole += support::format("#undef {}\n", macro);
    whole += support::format(
        "template <int, class> __global__ void __gpukit_struct() {{}}\n"
        "#pragma clang force_cuda_host_device begin\n{}{}#pragma clang force_cuda_host_device "
        "end\n{}",
        compile::offset_helper, text, compile::line_directive(probe_file));
    for (const auto& probe : probes)
      whole += support::format("template __global__ void {}();\n", probe);
    Words quiet = options();
    quiet.emplace_back("-w");
    const HiprtcRun run = run_hiprtc(setting_.target, text_with(whole), quiet, {});
    if (run.code.empty()) return {{}, run.log};
    Words symbols;
    for (const auto& kernel : compile::CodeObject{run.code}.kernels)
      symbols.emplace_back(kernel.symbol);
    return {symbols, ""};
  }

  [[noreturn]] void refuse(const HiprtcRun& run) const {
    throw support::Error(GPUKIT_ERROR_COMPILE,
                         support::format("cannot compile {} for {}:\n{}", job_.name, job_.target,
                                         with_kernel_names(run.log, job_.kernel_names)),
                         run.result);
  }

  [[nodiscard]] std::vector<compile::Kernel> hints(const HiprtcRun& run) const {
    std::vector<compile::Kernel> all;
    all.reserve(job_.kernel_names.size());
    for (std::size_t i = 0; const auto& name : job_.kernel_names)
      all.push_back({{name, run.symbols[i++], {name}}, {}});
    for (const auto& symbol : compile::CodeObject{run.code}.symbols) {
      if (!symbol.name.starts_with("_Z14__gpukit_probeI")) continue;
      const std::string name = compile::source_name(symbol.name);
      const std::size_t index = std::strtoull(&name[name.rfind(' ') + 1], nullptr, 10);
      auto parameters = compile::probed_parameters(symbol.name);
      if (parameters && index < probed_.size())
        all.push_back({{probed_[index], probed_[index], {}}, std::move(*parameters)});
    }
    return all;
  }

  [[nodiscard]] compile::Image describe(HiprtcRun run) const {
    const auto known = hints(run);
    compile::Image image = compile::inspect(std::move(run.code));
    image.log = sources_.warnings;
    compile::append_line(image.log, run.log);
    compile::apply_hints(image, known);
    compile::correct_wrapped_pointers(image);
    compile::describe_structs(image.kernels, std::bind_front(&Compilation::probe_structs, this));
    const auto& templates = sources_.declarations.templates;
    image.unnamed_templates.assign(templates.begin(), templates.end());
    compile::write_notes(image);
    return image;
  }

  const compile::Job& job_;
  const Setting& setting_;
  compile::Workspace workspace_;
  compile::Sources sources_;
  Words probed_;  // the kernels that may be extern "C"
  // As for NVRTC, a function of CUDA source needs no __device__.
  bool all_is_for_device_ = !setting_.dialect.is_hip;
};

class HipCompiler final : public compile::Compiler {
 public:
  std::string identity(const compile::Job& /*job*/) override {
    return hiprtc_files().identity + ' ' + headers_identity();
  }

  compile::Result compile(const compile::Job& original) override {
    compile::Job job = original;
    if (job.format != GPUKIT_FORMAT_DEFAULT && job.format != GPUKIT_FORMAT_HIP) {
      fail(GPUKIT_ERROR_UNSUPPORTED, "for {}, hiprtc makes a code object, not {}", job.target,
           compile::format_name(job.format));
    }
    if ((job.flags & GPUKIT_COMPILE_RELOCATABLE) != 0) {
      fail(GPUKIT_ERROR_UNSUPPORTED,
           "there is no relocatable code for {} to link; compile the sources as one", job.target);
    }
    refuse_options(job);
    Setting setting{
        compile::parse_amd_target(job.target).value(), compile::take_raw_options(job), {}};
    check_target(setting.target);
    setting.dialect = choose_dialect(job, setting.raw.first, setting.target);
    try {
      return compile::compile_cuda_source(
          job, setting.raw.first,
          {.compile =
               [&](const compile::Attempt& source) { return Compilation{source, setting}.run(); },
           .search = header_search(),
           .toolkit_folders = hiprtc_files().include_folders,
           .predefined =
               [&](const compile::Job& each) {
                 return predefined_macros(each, setting.target, setting.dialect.is_hip);
               }});
    } catch (const support::Error& error) {
      std::string message = error.what();
      compile::append_line(message, hints_for(message));
      throw support::Error{error.status(), message, error.native_code()};
    }
  }
};

}  // namespace

compile::Compiler* compiler_for(std::string_view target) {
  return compile::parse_amd_target(target) ? &support::immortal<HipCompiler>() : nullptr;
}

}  // namespace gpukit::backend::hip
