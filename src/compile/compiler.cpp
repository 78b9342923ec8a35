#include "compile/compiler.hpp"

#include "support/error.hpp"

namespace gpukit::compile {

Image Compiler::link(const LinkJob& job) {
  support::fail(GPUKIT_ERROR_UNSUPPORTED,
                "images for \"{}\" cannot be linked; compile the sources as one", job.target);
}

Image build(Compiler& compiler, Job job) {
  return compiler.compile(job).image;
}

}  // namespace gpukit::compile
