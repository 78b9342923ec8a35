// A job's options, as the host compiler spells them.
#pragma once

#include "backend/cpu/compiler/host.hpp"
#include "compile/source/pre_includes.hpp"

namespace gpukit::backend::cpu {

struct Options {
  Words language;      // for both steps, which must agree on what the source means
  Words preprocessor;  // those that the job's own fields have no place for
  compile::PreIncludes first;
};

// Takes the job's raw options, as take_raw_options() does.
Options take_options(compile::Job& job);

}  // namespace gpukit::backend::cpu
