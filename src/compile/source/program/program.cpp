#include "compile/source/program/program.hpp"

#include <filesystem>

#include "compile/source/diagnostics.hpp"
#include "compile/source/program/blanking.hpp"
#include "compile/source/program/dialect.hpp"
#include "compile/source/program/host_headers.hpp"
#include "compile/source/program/launches.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace gpukit::compile {
namespace {

using support::Error;
using Share = Selection::Share;

constexpr std::string_view implicit_header = "gpukit/program/implicit.h";
#ifdef __aarch64__
constexpr std::string_view host_processor = "__GPUKIT__aarch64__";
#else
constexpr std::string_view host_processor = "__GPUKIT__x86_64__";
#endif
constexpr int max_attempts = 12;

bool blames_source(const Error& error) {
  return error.status() == GPUKIT_ERROR_COMPILE || error.status() == GPUKIT_ERROR_UNSUPPORTED;
}

// As cudaMalloc and hipMalloc. A kernel's hipThreadIdx_x is not.
bool is_runtime_name(std::string_view name) {
  const bool is_hips = name.starts_with("hip") && name.find('_', 3) + 2 != name.size();
  const std::size_t length = name.starts_with("cuda") ? 4 : is_hips ? 3 : name.size();
  return name.size() > length && name[length] >= 'A' && name[length] <= 'Z';
}

// As "-std=c++20", or its value alone.
bool names_standard(const std::string& option) {
  const std::size_t at = option.find("++");
  return at != std::string::npos && (option.find("-std") < at || option.starts_with("c++"));
}

std::string without_blanks(std::string_view text) {
  std::string tight{text};
  std::erase(tight, ' ');
  return tight;
}

std::string template_of(const Launch& launch) {
  return launch.name.substr(0, launch.name.find('<'));
}

// A folder of the toolkit among the include paths would make its headers count as the user's.
Job without_toolkit_paths(Job job, std::span<const std::string> toolkit_folders) {
  std::erase_if(job.include_paths, [&](const std::string& path) {
    return std::ranges::any_of(toolkit_folders, [&](const std::string& folder) {
      std::error_code missing;
      return std::filesystem::equivalent(path, folder, missing);
    });
  });
  return job;
}

// The ways to read a program, after the first, which has neither.
struct Reading {
  bool keeps_installed = false;  // see HostHeaders
  bool lean = false;             // see Selection
};

// The user's files as they are with one choice of headers.
struct Analysis : support::Immovable {
  Analysis(const Job& job, const PreIncludes& first, const Toolchain& toolchain,
           HostHeaders& headers, bool lean)
      : source(job, toolchain.search,
               support::format("{}\n#include <{}>\n", toolchain.predefined(job), implicit_header),
               first.lines(), headers),
        selection(outline, (job.flags & GPUKIT_COMPILE_RELOCATABLE) != 0, lean) {}

  Preprocessor source;
  Outline outline{source.tokens};
  Selection selection;
  Launches launches = find_launches(outline, selection);
};

class ProgramBuild {
 public:
  // Throws if the source cannot be analysed.
  ProgramBuild(const Job& job, const PreIncludes& first, const Toolchain& toolchain,
               Reading reading)
      : job_(without_toolkit_paths(job, toolchain.toolkit_folders)),
        first_(first),
        toolchain_(toolchain),
        headers_(toolchain.toolkit_folders, reading.keeps_installed) {
    job_.defines.emplace_back("__GPUKIT_AS_NVCC__");
    job_.defines.emplace_back(host_processor);
    do {
      headers_.left_out.clear();
      headers_.installed.clear();
      analysis_.emplace(job_, first_, toolchain_, headers_, reading.lean);
      select();
    } while (needs_more_headers());
    is_program_ = !headers_.left_out.empty() || has_host_code() || reading.keeps_installed;
    lost_macros_ = headers_.lost_macros(analysis_->source.tested_in_vain, inputs_);
  }

  [[nodiscard]] bool lacks_installed_headers() const { return !headers_.installed.empty(); }
  [[nodiscard]] bool lacks_macros() const { return !lost_macros_.empty(); }

  // Whether a device function that no kernel calls may be what a program fails on.
  [[nodiscard]] bool may_gain_from_lean(const Error& error) const {
    return is_program_ && (error.status() == GPUKIT_ERROR_UNSUPPORTED || headers_.uses_libraries());
  }

  [[nodiscard]] bool may_gain_from_cpp20(const Error& error) const {
    return says_expected_expression(error.what()) && has_designators(outline()) &&
           std::ranges::none_of(job_.raw_options, names_standard);
  }

  // `as_written` is how the source failed as it is.
  Result run(const Error& as_written) {
    if (!is_program_ && !has_device_code()) throw as_written;
    for (int count = 1;; ++count) {
      try {
        return finish(attempt(), as_written);
      } catch (const Error& error) {
        if (!blames_source(error)) throw;
        support::inform("{} fails without its host code: {}", job_.name, first_error(error.what()));
        if (count == max_attempts || !mend(error.what())) fail(error, as_written);
      }
      select();
    }
  }

 private:
  struct Loss {
    std::string name;
    std::string error;
  };

  [[nodiscard]] const Outline& outline() const { return analysis_->outline; }
  [[nodiscard]] const Selection& selection() const { return analysis_->selection; }

  [[nodiscard]] std::vector<std::string> kernel_names() const {
    std::vector<std::string> names = job_.kernel_names;
    for (const Launch& launch : analysis_->launches.found) {
      if (std::ranges::count(job_.kernel_names, launch.name) == 0) names.push_back(launch.name);
    }
    return names;
  }

  void select() {
    named_ = support::join(kernel_names());
    analysis_->selection.update(read_lexemes(named_));
  }

  bool needs_more_headers() {
    bool more = false;
    for (const auto name : selection().used_names()) more = headers_.note_use(name) || more;
    for (const auto name : analysis_->source.tested) more = headers_.note_use(name) || more;
    return more;
  }

  [[nodiscard]] bool has_device_code() const {
    return std::ranges::any_of(outline().declarations, [](const Declaration& each) {
      return each.is_kernel || each.marked_device;
    });
  }

  [[nodiscard]] bool has_host_code() const {
    for (std::size_t i = 0; const Declaration& each : outline().declarations) {
      if (selection().is_device_code(i++) || each.marked_device || each.is_class) continue;
      if (each.marked_host || outline().name_of(each) == "main") return true;
      for (std::size_t at = each.begin; at < each.end; ++at) {
        const Lexeme& word = outline().at(at);
        if (outline().is_launch(at) || is_runtime_name(word.text) ||
            word.is_any({"FILE", "fprintf", "exit", "rand", "throw", "time"})) {
          return true;
        }
      }
    }
    return false;
  }

  // Whether a class that is kept has one as a data member.
  [[nodiscard]] bool has_containers() const {
    const auto is_container = [](const Lexeme& word) {
      return word.is_any({"deque", "function", "list", "map", "set", "shared_ptr", "string",
                          "unique_ptr", "unordered_map", "unordered_set", "vector"});
    };
    for (std::size_t i = 0; const Declaration& each : outline().declarations) {
      if (selection().share_of(i++) == Share::none || each.parent == nowhere || each.is_static ||
          each.kind != Declaration::Kind::variable || each.is_class) {
        continue;
      }
      if (std::ranges::any_of(outline().between(each.begin, each.names[0]), is_container)) {
        return headers_.lacks_cpp_header;
      }
    }
    return false;
  }

  // Sources that are written for NVRTC may bring their own.
  [[nodiscard]] bool defines_int64() const {
    return std::ranges::any_of(outline().declarations, [&](const Declaration& each) {
      const auto name = outline().name_of(each);
      return (name == "int64_t" || name == "uint64_t") && each.scope.empty() &&
             std::ranges::count(outline().between(each.begin, each.end), "long", &Lexeme::text) ==
                 2;
    });
  }

  Result attempt() {
    const Rewrites rewrites =
        blank_host_code(analysis_->source, outline(), selection(), is_program_);
    Attempt next{job_, first_, true, [&](const std::string& name, std::string& text) {
                   if (const auto found = rewrites.find(text); found != rewrites.end()) {
                     text = found->second;
                   }
                   headers_.remove_host_functions(name, text);
                 }};
    next.edit(job_.name, next.job.text);
    next.job.kernel_names = kernel_names();
    // Before any macro of the user's, which may be named min or max.
    if (has_containers()) next.first.add_first("gpukit/program/containers.h");
    if (headers_.lacks_cpp_header) next.first.add_first(std::string{standard_substitute});
    next.first.add_first(std::string{implicit_header});
    const auto& used = selection().used_names();
    if (std::ranges::any_of(used, is_runtime_name) || headers_.uses_libraries()) {
      next.first.add_first("gpukit/program/runtime.h");
    }
    if (used.contains("std")) next.job.defines.emplace_back("__GPUKIT_USES_STD__");
    if (used.contains("numeric_limits")) next.job.defines.emplace_back("__GPUKIT_USES_LIMITS__");
    next.long_int64 = !defines_int64();
    if (next.long_int64) next.job.defines.emplace_back("__GPUKIT_LONG_INT64__");
    for (std::size_t i = 0; const Declaration& each : outline().declarations) {
      const bool given_up = selection().share_of(i) == Share::head || lost_.contains(i);
      if (given_up && each.kind == Declaration::Kind::function) {
        next.bodiless.emplace_back(outline().name_of(each));
      }
      ++i;
    }
    return toolchain_.compile(next);
  }

  // The declarations that have a part on the error's line, without the classes around them.
  [[nodiscard]] std::vector<std::size_t> declarations_at(std::string_view error) const {
    std::vector<std::size_t> found;
    const auto place = place_of(error);
    if (!place) return found;
    const auto& source = analysis_->source;
    for (std::size_t i = 0; i < outline().declarations.size(); ++i) {
      const Declaration& each = outline().declarations[i];
      const Site& first = source.sites[source.tokens[each.begin].site];
      const Site& last = source.sites[source.tokens[each.end - 1].site];
      if (place->line < first.line || place->line > last.last_line ||
          !is_same_file(place->file, first.file)) {
        continue;
      }
      if (!found.empty() && found.back() == each.parent) found.pop_back();
      found.push_back(i);
    }
    return found;
  }

  // Gives up what the errors point to, if it may be the host's. False if there is no such thing.
  bool mend(std::string_view message) {
    std::map<std::size_t, std::string_view> blamed;
    bool dropped = false;
    for (const std::string_view error : errors_in(message)) {
      dropped = drop_launch(error) || dropped;
      for (const std::size_t index : culprits_of(error)) blamed.emplace(index, error);
    }
    for (const auto& [index, error] : blamed) {
      const std::string name{outline().name_of(outline().declarations[index])};
      lost_.emplace(index, Loss{name, std::string{error}});
      analysis_->selection.give_up(index);
    }
    return dropped || !blamed.empty() || drop_doubtful_launches(message);
  }

  [[nodiscard]] std::vector<std::size_t> culprits_of(std::string_view error) const {
    std::vector<std::size_t> culprits;
    // The first is the user's own check, and the second means that device code calls it.
    if (says_assertion_failed(error) || says_not_defined(error)) return culprits;
    std::size_t owner = nowhere;
    for (const std::size_t index : declarations_at(error)) {
      const Declaration& each = outline().declarations[index];
      if (selection().share_of(index) == Share::none) continue;
      const bool is_code = each.kind == Declaration::Kind::function ||
                           (each.parent != nowhere && !selection().is_pointer_member(each));
      if (selection().may_give_up(index) && (is_program_ || is_code)) {
        culprits.push_back(index);
      } else if (each.kind != Declaration::Kind::function && is_program_) {
        owner = each.parent;  // of a data member
      }
    }
    if (culprits.empty() && owner != nowhere && selection().may_give_up(owner)) {
      culprits.push_back(owner);
    }
    return culprits;
  }

  // As with a template whose other arguments are deduced.
  bool drop_launch(std::string_view error) {
    const std::string tight = without_blanks(error);
    return drop_launches_if([&](const Launch& launch) {
      const std::string name = without_blanks(launch.name);
      return tight.ends_with("was:\"" + name + '"') ||
             tight.starts_with("thekernelname" + name + ':');
    });
  }

  // Those of the kernels that the message names, or else all.
  bool drop_doubtful_launches(std::string_view message) {
    const auto is_named = [&](const Launch& launch) {
      return launch.is_doubtful && message.find(template_of(launch)) != std::string_view::npos;
    };
    if (!drop_launches_if(is_named) && !drop_launches_if(std::mem_fn(&Launch::is_doubtful))) {
      return false;
    }
    append_line(dropped_,
                support::format("gpukit: left out instances that host templates may never "
                                "ask for, since one does not compile: {}",
                                as_remark(first_error(message))));
    return true;
  }

  template <class Test>
  bool drop_launches_if(Test test) {
    auto& [found, unresolved] = analysis_->launches;
    return std::erase_if(found, [&](const Launch& launch) {
             if (!test(launch)) return false;
             unresolved.insert(template_of(launch));
             return true;
           }) != 0;
  }

  // Last first, so that the source's own come before those of its headers.
  [[nodiscard]] std::vector<std::string> names_left_out() const {
    std::vector<std::string> names;
    std::set<std::string_view> listed;
    for (std::size_t i = outline().declarations.size(); i-- > 0;) {
      const Declaration& each = outline().declarations[i];
      const std::string_view name = outline().name_of(each);
      if (selection().share_of(i) != Share::whole && each.parent == nowhere && !name.empty() &&
          !each.is_operator && listed.insert(name).second) {
        names.emplace_back(name);
      }
    }
    return names;
  }

  [[nodiscard]] std::string notes() const {
    std::string text;
    const auto note = [&](std::string_view what, const auto& names) {
      const std::vector<std::string> list(names.begin(), names.end());
      if (list.empty()) return;
      append_line(text, support::format("gpukit: {}: {}", what, support::join(list, 12)));
    };
    note("left out, since no kernel uses them", names_left_out());
    note("left out, as headers for the host", headers_.left_out);
    note(
        "warning: conditions test these as undefined, but a header that was left out may define "
        "them; give them as defines",
        lost_macros_);
    note(
        "not instantiated for launches whose template arguments are deduced or not constant; "
        "give these as kernel names",
        analysis_->launches.unresolved);
    append_line(text, dropped_);
    for (const auto& [index, loss] : lost_) {
      if (loss.name.empty()) continue;
      append_line(text, support::format("gpukit: left out {}, since it does not compile for a "
                                        "device: {}",
                                        loss.name, as_remark(loss.error)));
    }
    return text;
  }

  Result finish(Result result, const Error& as_written) {
    // With no sign of a host, an error in unused code is more likely a mistake.
    for (const std::string_view error : errors_in(is_program_ ? "" : as_written.what())) {
      for (const std::size_t index : declarations_at(error)) {
        if (selection().share_of(index) != Share::none) continue;
        lost_.emplace(index, Loss{std::string{outline().name_of(outline().declarations[index])},
                                  std::string{error}});
      }
    }
    append_line(result.image.log, notes());
    result.inputs.merge(inputs_);
    result.inputs.merge(analysis_->source.inputs());
    return result;
  }

  // If device code needs what was given up, the reason for that comes first.
  [[noreturn]] void fail(const Error& last, const Error& as_written) const {
    std::string message = last.what();
    auto errors = errors_in(message);
    // With no sign of a host, the errors of the whole text say more, unless the first is mended.
    const std::string_view first = first_error(as_written.what());
    const auto is_left_out = [&](std::size_t i) { return selection().share_of(i) != Share::whole; };
    const bool stands = errors.empty() || std::ranges::count(errors, first) != 0 ||
                        std::ranges::any_of(declarations_at(first), is_left_out);
    if (!is_program_ && stands) throw as_written;
    // One loss may have led to another, and what is used comes before its use.
    std::string causes;
    for (auto each = lost_.rbegin(); each != lost_.rend(); ++each) {
      const Loss& loss = each->second;
      const auto needs_it = [&](std::string_view error) { return names_symbol(error, loss.name); };
      if (std::ranges::none_of(errors, needs_it)) continue;
      causes.insert(0, loss.error + '\n');
      errors.emplace_back(loss.error);
    }
    message.insert(std::min(message.find('\n'), message.size() - 1) + 1, causes);
    append_line(message, notes());
    throw Error(last.status(), message, last.native_code());
  }

  Job job_;
  const PreIncludes& first_;
  const Toolchain& toolchain_;
  HostHeaders headers_;
  std::optional<Analysis> analysis_;
  bool is_program_ = false;  // it has what is surely host code
  std::string named_;        // the kernel names, which the selection points into
  std::string dropped_;      // notes on launches
  Inputs inputs_;
  std::set<std::string> lost_macros_;
  std::map<std::size_t, Loss> lost_;  // the declarations that errors made it give up
};

// Tries the readings in turn. If all fail, the error is that of the first.
Result build_program(const Job& job, const PreIncludes& first, const Toolchain& toolchain,
                     const Error& as_written) {
  std::optional<ProgramBuild> build;
  try {
    build.emplace(job, first, toolchain, Reading{});
  } catch (const Error& obstacle) {
    throw Error(as_written.status(),
                support::format("{}\ngpukit: no host code was left out, since {}",
                                as_written.what(), obstacle.what()),
                as_written.native_code());
  }
  std::optional<Result> result;
  const auto succeeds = [&](const Job& variant, Reading reading) {
    try {
      result = ProgramBuild{variant, first, toolchain, reading}.run(as_written);
    } catch (const Error& error) {
      if (!blames_source(error)) throw;
    }
    return result.has_value();
  };
  if (build->lacks_macros() && succeeds(job, {.keeps_installed = true})) return std::move(*result);
  try {
    return build->run(as_written);
  } catch (const Error& error) {
    if (!blames_source(error)) throw;
    if (build->may_gain_from_cpp20(error)) {
      Job newer = job;
      newer.raw_options.emplace_back("-std=c++20");
      if (succeeds(newer, {})) {
        append_line(result->image.log,
                    "gpukit: compiled as C++20, for its designated initialisers");
        return std::move(*result);
      }
    }
    const bool untried = build->lacks_installed_headers() && !build->lacks_macros();
    if ((untried && succeeds(job, {.keeps_installed = true})) ||
        (build->may_gain_from_lean(error) && succeeds(job, {.lean = true}))) {
      return std::move(*result);
    }
    throw;
  }
}

}  // namespace

std::string standard_macros(std::span<const std::string> options) {
  int year = 17;
  for (const std::string& option : options) {
    if (names_standard(option)) year = std::atoi(option.c_str() + option.find("++") + 2);
  }
  std::vector<std::string> macros{
      support::format("__cplusplus=20{:02}{}L", year, year == 14 || year == 20 ? "02" : "03")};
  if (year >= 17) {
    macros.insert(macros.end(), {"__cpp_if_constexpr=201606L", "__cpp_inline_variables=201606L",
                                 "__cpp_fold_expressions=201603L", "__cpp_constexpr=201603L"});
  }
  if (year >= 20) macros.emplace_back("__cpp_concepts=201907L");
  return define_lines(macros);
}

std::string gpu_macros(std::vector<std::string> own, std::span<const std::string> options) {
  own.insert(own.end(), {"__LP64__", "__STDC__", "__global__", "__device__", "__host__",
                         "__shared__", "__constant__", "__managed__", "__forceinline__",
                         "__align__(n)", "__launch_bounds__(...)", "assert(x)", "NULL=0"});
  return define_lines(own) + standard_macros(options);
}

Result compile_cuda_source(const Job& job, const PreIncludes& first, const Toolchain& toolchain) {
  try {
    return toolchain.compile({job, first});
  } catch (const Error& as_written) {
    if (!blames_source(as_written)) throw;
    support::inform("{} fails as it is: {}", job.name, first_error(as_written.what()));
    return build_program(job, first, toolchain, as_written);
  }
}

}  // namespace gpukit::compile
