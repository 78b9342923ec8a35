#include "backend/hip/image/metadata.hpp"

#include <set>

namespace gpukit::compile {
namespace {

// The runtime's own reader recurses.
constexpr unsigned most_nesting = 16;
constexpr std::uint32_t most_argument_bytes = 1U << 20;

// Reads MessagePack's values one after another.
class Unpacker {
 public:
  explicit Unpacker(const Bytes& bytes) : bytes_(bytes) {}

  [[nodiscard]] bool at_end() const { return at_ == bytes_.size(); }

  std::uint32_t number() {
    const std::uint64_t value = expect(Kind::number, "a number");
    if (value > UINT32_MAX) bytes_.damaged("its metadata has the number {}", value);
    return static_cast<std::uint32_t>(value);
  }

  std::string_view text() { return take(expect(Kind::text, "a string")); }

  // `read` must take one value each time.
  void for_each_item(const auto& read) {
    for (std::uint64_t count = expect(Kind::array, "an array"); count > 0; --count) read();
  }

  // `read(key)` takes the value, or returns false to have it passed over.
  void for_each_key(std::initializer_list<std::string_view> required, const auto& read) {
    std::set<std::string_view> seen;
    for (std::uint64_t count = expect(Kind::map, "a map"); count > 0; --count) {
      const std::string_view key = text();
      if (!seen.insert(key).second) bytes_.damaged("its metadata repeats a key");
      if (!read(key)) skip(0);
    }
    for (const std::string_view key : required) {
      if (!seen.contains(key)) bytes_.damaged("its metadata lacks {}", key);
    }
  }

 private:
  enum class Kind : std::uint8_t { number, text, array, map, other };

  struct Head {
    Kind kind;
    std::uint64_t value;  // or the size of what follows
  };

  std::string_view take(std::uint64_t size) {
    const Bytes part = bytes_.part(at_, size, "its metadata");
    at_ += size;
    return part.view();
  }

  std::uint64_t big_endian(unsigned size) {
    std::uint64_t value = 0;
    for (const char byte : take(size)) value = value << 8U | static_cast<unsigned char>(byte);
    return value;
  }

  Head next() {
    const auto tag = static_cast<unsigned>(big_endian(1));
    if (tag < 0x80) return {Kind::number, tag};
    if (tag < 0x90) return {Kind::map, tag - 0x80};
    if (tag < 0xa0) return {Kind::array, tag - 0x90};
    if (tag < 0xc0) return {Kind::text, tag - 0xa0};
    if (tag == 0xc2 || tag == 0xc3 || tag >= 0xe0) return {Kind::other, 0};  // a bool; negative
    if (tag >= 0xcc && tag <= 0xcf) return {Kind::number, big_endian(1U << (tag - 0xcc))};
    if (tag >= 0xd0 && tag <= 0xd3) return {Kind::other, 1U << (tag - 0xd0)};
    if (tag >= 0xd9 && tag <= 0xdb) return {Kind::text, big_endian(1U << (tag - 0xd9))};
    if (tag >= 0xdc) return {tag < 0xde ? Kind::array : Kind::map, big_endian(2U << tag % 2)};
    bytes_.damaged("its metadata has a value of type {:#x}", tag);
  }

  std::uint64_t expect(Kind kind, const char* what) {
    const Head head = next();
    if (head.kind != kind) bytes_.damaged("its metadata lacks {} before byte {}", what, at_);
    return head.value;
  }

  void skip(unsigned depth) {
    if (depth > most_nesting) bytes_.damaged("its metadata nests deeper than {}", most_nesting);
    const auto [kind, value] = next();
    if (kind == Kind::text || kind == Kind::other) take(value);
    for (std::uint64_t i = 0; i < value && (kind == Kind::array || kind == Kind::map); ++i) {
      if (kind == Kind::map) text();
      skip(depth + 1);
    }
  }

  const Bytes& bytes_;
  std::uint64_t at_ = 0;
};

class MetadataReader {
 public:
  explicit MetadataReader(const Bytes& note) : note_(note), in_(note) {}

  AmdMetadata read() {
    AmdMetadata all;
    in_.for_each_key({"amdhsa.target", "amdhsa.version"}, [&](std::string_view key) {
      if (key == "amdhsa.target") {
        all.target = in_.text();
      } else if (key == "amdhsa.kernels") {
        in_.for_each_item([&] { all.kernels.push_back(read_kernel()); });
      } else {
        return false;
      }
      return true;
    });
    if (!in_.at_end()) note_.damaged("its metadata goes on past its end");
    return all;
  }

 private:
  AmdMetadata::Kernel read_kernel() {
    AmdMetadata::Kernel kernel;
    std::uint64_t end = 0;  // of the arguments so far
    const auto read_key = [&](std::string_view key) {
      if (key == ".name") {
        kernel.symbol = in_.text();
      } else if (key == ".symbol") {
        kernel.descriptor = in_.text();
      } else if (key == ".kernarg_segment_size") {
        kernel.argument_bytes = in_.number();
      } else if (key == ".args") {
        in_.for_each_item([&] { read_argument(kernel, end); });
      } else if (key == ".reqd_workgroup_size") {
        std::size_t axis = 0;
        in_.for_each_item([&] { kernel.required_block.at(axis++ % 3) = in_.number(); });
      } else if (key == ".max_flat_workgroup_size" || key == ".wavefront_size" ||
                 key == ".kernarg_segment_align") {
        if (in_.number() == 0) note_.damaged("a kernel's {} is 0", key);
      } else {
        return false;
      }
      return true;
    };
    in_.for_each_key({".name", ".symbol", ".kernarg_segment_size", ".kernarg_segment_align",
                      ".group_segment_fixed_size", ".private_segment_fixed_size",
                      ".max_flat_workgroup_size", ".wavefront_size", ".sgpr_count", ".vgpr_count"},
                     read_key);
    if (end > kernel.argument_bytes || kernel.argument_bytes > most_argument_bytes) {
      note_.damaged("a kernel has {} bytes for arguments, which take {}", kernel.argument_bytes,
                    end);
    }
    return kernel;
  }

  void read_argument(AmdMetadata::Kernel& kernel, std::uint64_t& end) {
    AmdMetadata::Argument argument;
    std::string_view kind;
    in_.for_each_key({".offset", ".size", ".value_kind"}, [&](std::string_view key) {
      if (key == ".value_kind") {
        kind = in_.text();
      } else if (key == ".offset" || key == ".size") {
        (key == ".size" ? argument.size : argument.offset) = in_.number();
      } else {
        return false;
      }
      return true;
    });
    argument.is_pointer = kind == "global_buffer";
    if (argument.offset < end || argument.size == 0 ||
        (argument.is_pointer && argument.size != 8)) {
      note_.damaged("an argument has {} bytes at offset {}", argument.size, argument.offset);
    }
    end = std::uint64_t{argument.offset} + argument.size;
    if (kind.starts_with("hidden_")) return;
    if (!argument.is_pointer && kind != "by_value") {
      support::fail(GPUKIT_ERROR_INVALID_IMAGE,
                    "the code object has an argument that is neither a value nor a pointer, so it "
                    "is damaged or for OpenCL");
    }
    kernel.arguments.push_back(argument);
  }

  const Bytes& note_;
  Unpacker in_;
};

}  // namespace

AmdMetadata read_amd_metadata(const Bytes& note) {
  return MetadataReader{note}.read();
}

}  // namespace gpukit::compile
