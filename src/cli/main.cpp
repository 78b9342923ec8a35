#include <algorithm>
#include <gpukit/gpukit.hpp>
#include <iostream>
#include <vector>

#include "commands.hpp"

namespace {

constexpr auto help = R"(Usage:
  gpukit info [--json]   List the devices and libraries, and why any is missing.
  gpukit compile FILE --arch ARCH [options]
                         Compile with no GPU, and print the kernels and their parameters.
  gpukit link FILE... --arch ARCH [options]
                         Link sources, images, object files from nvcc -dc, and archives of those.
  gpukit cache [clear]   Show or empty the disk cache.
  gpukit --help | --version

Options of compile and link:
  --arch ARCH            The architecture, such as sm_90a or gfx942. Give several for a fatbin, in
                         which compute_90 adds PTX for later GPUs, and cpu adds the CPU device.
  -o OUT                 Write the image to this file.
  --embed NAME           Write OUT as a C header that defines the array NAME.
  --depfile FILE         List the files that OUT depends on, for Make, Ninja, CMake or Meson.
  -I DIR                 Search this folder for headers.
  -D NAME[=VALUE]        Define a macro.
  --emit FORMAT          ptx, cubin, fatbin or ltoir. By default the extension of OUT decides, else
                         fatbin with --embed or several architectures, else cubin.
  --kernel NAME          Instantiate a template of the first source, as in 'scale<float, 4>'.
  -X OPTION              Pass an option to the compiler, as in -X --use_fast_math.
  --link-option OPTION   Pass an option to the linker (link only).
  --relocatable          Compile for a later link (compile only).
  --quiet                Do not print the kernels.
  --check                Compile for the checker of the CPU device (compile only).
  --debug, --line-info, --no-cache

Exit codes: 0 for success, 1 for a failure, 2 for a wrong call.
)";

void run(cli::Words words) {
  if (words.empty()) throw cli::UsageError("a command is missing");
  const auto asks_for_help = [](const auto& word) { return word == "--help" || word == "-h"; };
  const std::string& command = words.front();
  if (command == "help" || std::ranges::any_of(words, asks_for_help)) {
    std::cout << help;
  } else if (command == "--version") {
    std::cout << "gpukit " << gpukit_version_string() << '\n';
  } else if (command == "info") {
    cli::info(words.subspan(1));
  } else if (command == "compile") {
    cli::compile(words.subspan(1));
  } else if (command == "link") {
    cli::link(words.subspan(1));
  } else if (command == "cache") {
    cli::cache(words.subspan(1));
  } else {
    throw cli::UsageError("there is no command \"" + command +
                          "\"; use info, compile, link or cache");
  }
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
}

}  // namespace

int main(int count, char** words) {
  try {
    const std::span all{words, static_cast<std::size_t>(count)};
    run(std::vector<std::string>(all.begin() + std::min(count, 1), all.end()));
    return 0;
  } catch (const cli::UsageError& error) {
    std::cerr << "gpukit: " << error.what() << "\nSee gpukit --help.\n";
    return 2;
  } catch (const gpukit::Error&) {
    // The exception's own text adds a place in this program, which is no help to its user.
    std::cerr << "gpukit: " << gpukit_last_error_message() << '\n';
  } catch (const std::exception& error) {
    std::cerr << "gpukit: " << error.what() << '\n';
  }
  return 1;
}
