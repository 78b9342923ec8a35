// The readers behind inspect(). Each checks its format, and gives all of an image but its bytes.
#pragma once

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "backend/cuda/image/inspect.hpp"

namespace gpukit::compile {

constexpr std::string_view fatbin_magic = "\x50\xed\x55\xba";
constexpr std::string_view ltoir_magic = "\xed\x43\x4e\x7f";
constexpr std::string_view archive_magic = "!<arch>\n";
constexpr std::string_view thin_archive_magic = "!<thin>\n";

Image read_cubin(std::string_view bytes);
Image read_ptx(std::string_view text);
Image read_fatbin(std::string_view bytes);
Image read_ltoir(std::string_view bytes);
Image read_object(std::string_view bytes);
Image read_archive(std::string_view bytes);

// Whether it looks like an object file of the host.
bool is_host_object(std::string_view bytes);

// What a fatbin's entry repeats of its cubin.
struct CubinTraits {
  unsigned abi_version = 0;
  bool has_mercury = false;        // a second copy of the code, from sm_100 on
  std::string_view compatibility;  // the contents of .nv.compat
};

CubinTraits traits_of_cubin(std::string_view bytes);

void add_needs_of_cubin(Needs& needs, std::string_view bytes);
void add_needs_of_fatbin(Needs& needs, std::string_view bytes);

// The same LTO IR, with `notes` where NVIDIA's tools pass over them.
std::string ltoir_with_notes(std::string_view bytes, std::string_view notes);

// Lists what several parts of an image hold, each kernel, global and target once.
class Contents {
 public:
  void add_target(const std::string& target);
  void add(Image part);
  Image take(gpukit_format format);

 private:
  Image image_;
  std::vector<std::string> targets_;
  std::set<std::string> seen_targets_;
  std::map<std::string, std::size_t> kernels_;  // indices, by symbol
  std::set<std::string> disputed_;              // kernels whose parameters differ between parts
  std::set<std::string> globals_;
};

// Adds the entries of the fatbin that begins `bytes`.
void add_fatbin(Contents& contents, std::string_view bytes);

}  // namespace gpukit::compile
