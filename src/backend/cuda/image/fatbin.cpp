#include "backend/cuda/image/fatbin.hpp"

#include <algorithm>
#include <charconv>

#include "backend/cuda/image/formats.hpp"
#include "backend/cuda/image/inspect.hpp"
#include "backend/hip/image/amd_image.hpp"
#include "backend/hip/image/code_object.hpp"
#include "image/bytes.hpp"

namespace gpukit::compile {
namespace {

struct FatbinHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_size;
  std::uint64_t size;  // of the entries that follow
};

struct FatbinEntry {
  static constexpr std::uint16_t ptx = 1;
  static constexpr std::uint16_t cubin = 2;
  static constexpr std::uint16_t ltoir = 8;
  static constexpr std::uint64_t linux_64_bit = 0x11;
  static constexpr std::uint64_t compressed = 0xf000;  // a bit for each method
  static constexpr std::uint64_t architecture_specific = 0x100000;
  static constexpr std::uint64_t family_specific = 0x200000;
  static constexpr std::uint64_t mercury = 0x1000000;

  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_size;
  std::uint64_t size;  // of the payload that follows, padded
  std::uint32_t compressed_size;
  std::uint32_t options_offset;  // of the offset and size of the compiler's options
  std::uint32_t code_version;
  std::uint32_t architecture;
  std::uint32_t name_offset;
  std::uint32_t name_size;
  std::uint64_t flags;
  std::uint64_t obfuscation_key;
  std::uint64_t uncompressed_size;
};

struct Extent {
  std::uint32_t offset;
  std::uint32_t size;
};

// After the fatbin's own end, where the driver does not look: this, a 64-bit size and the image.
constexpr std::string_view cpu_mark = "gpukit:c";
// The same for each of AMD's code objects, which come after that.
constexpr std::string_view amd_mark = "gpukit:a";

std::string target_of(const FatbinEntry& entry) {
  const bool specific = (entry.flags & FatbinEntry::architecture_specific) != 0;
  const bool family = (entry.flags & FatbinEntry::family_specific) != 0;
  const char* kind = entry.kind == FatbinEntry::cubin   ? "sm"
                     : entry.kind == FatbinEntry::ltoir ? "lto"
                                                        : "compute";
  return support::format("{}_{}{}{}", kind, entry.architecture, specific ? "a" : "",
                         family && !specific ? "f" : "");
}

// Compressed code is for the driver to unpack, so only its extent is checked.
Image read_entry(const FatbinEntry& entry, const Bytes& header, const Bytes& payload) {
  header.require(0, sizeof entry, "an entry's header");
  header.require(entry.name_offset, entry.name_size, "an entry's name");
  if (entry.options_offset != 0) {
    const auto options = header.get<Extent>(entry.options_offset, "an entry's options");
    header.require(options.offset, options.size, "an entry's options");
  }
  if ((entry.flags & FatbinEntry::compressed) != 0) {
    payload.require(0, entry.compressed_size, "compressed code");
    if (entry.compressed_size == 0 || entry.uncompressed_size > max_image_bytes) {
      payload.damaged("{} bytes would unpack to {}", entry.compressed_size,
                      entry.uncompressed_size);
    }
    return {};
  }
  if (entry.obfuscation_key != 0) return {};
  if (entry.kind == FatbinEntry::cubin) return read_cubin(payload.view());
  if (entry.kind != FatbinEntry::ptx) return {};
  const std::size_t end = payload.view().find('\0');
  if (end == std::string_view::npos) payload.damaged("its PTX has no terminator");
  return read_ptx(payload.view().substr(0, end));
}

Bytes entries_of(std::string_view bytes) {
  const Bytes file{bytes, "fatbin"};
  const auto header = file.get<FatbinHeader>(0, "the header");
  if (header.version != 1 || header.header_size < sizeof header) {
    file.damaged("its header has version {} and {} bytes", header.version, header.header_size);
  }
  return file.part(header.header_size, header.size, "its code");
}

// Calls `visit(entry, header, payload)`, where the header is all that precedes the payload.
void for_each_entry(const Bytes& entries, const auto& visit) {
  for (std::uint64_t offset = 0; offset < entries.size();) {
    const auto entry = entries.get<FatbinEntry>(offset, "an entry's header");
    const Bytes header = entries.part(offset, entry.header_size, "an entry's header");
    const Bytes payload = entries.part(offset + header.size(), entry.size, "an entry");
    visit(entry, header, payload);
    offset += header.size() + payload.size();
  }
}

// With at least `zeros` zero bytes at its end, and a size that is a multiple of 8.
std::string zero_padded(std::string_view bytes, std::size_t zeros) {
  std::string result{bytes};
  result.resize((bytes.size() + zeros + 7) / 8 * 8);
  return result;
}

// The number after the first `mark`; 0 if there is none.
std::uint32_t number_after(std::string_view text, char mark) {
  text.remove_prefix(text.find(mark) + 1);
  std::uint32_t number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

// Uncompressed, so that inspect() can check it and read its notes.
std::string entry_for(const Image& part) {
  FatbinEntry entry{};
  entry.version = 0x101;
  entry.architecture = number_after(part.target, '_');
  entry.flags = FatbinEntry::linux_64_bit;
  if (part.target.ends_with('a')) entry.flags |= FatbinEntry::architecture_specific;
  if (part.target.ends_with('f')) entry.flags |= FatbinEntry::family_specific;

  const bool is_ptx = part.format == GPUKIT_FORMAT_PTX;
  bool has_options = is_ptx;
  std::string_view options;
  if (is_ptx) {
    const std::string version = ptx_version(part.bytes);
    entry.kind = FatbinEntry::ptx;
    entry.code_version = number_after(' ' + version, ' ') << 16U | number_after(version, '.');
  } else {
    const CubinTraits traits = traits_of_cubin(part.bytes);
    entry.kind = FatbinEntry::cubin;
    entry.code_version = 1U << 16U | traits.abi_version;
    if (traits.has_mercury) {
      entry.flags |= FatbinEntry::mercury;
      has_options = true;
      options = traits.compatibility;
    }
  }

  std::string header_rest;
  if (has_options) {
    entry.options_offset = sizeof entry;
    const Extent extent{sizeof entry + sizeof extent, static_cast<std::uint32_t>(options.size())};
    // nvcc writes a zero byte first, and does not count it.
    header_rest = bytes_of(extent) + zero_padded('\0' + std::string{options}, 1);
  }
  const std::string payload = zero_padded(part.bytes, is_ptx ? 1 : 0);
  entry.header_size = static_cast<std::uint32_t>(sizeof entry + header_rest.size());
  entry.size = payload.size();
  return bytes_of(entry) + header_rest + payload;
}

class FatbinWriter {
 public:
  void add(const Image& part, std::size_t number) {
    if (part.format == GPUKIT_FORMAT_CPU) return add_cpu(part.bytes);
    if (part.format == GPUKIT_FORMAT_HIP) return add_amd(code_objects_in(part.bytes));
    if (part.format == GPUKIT_FORMAT_FATBIN) {
      const FatbinParts parts = split_fatbin(part.bytes);
      if (!parts.cpu.empty()) add_cpu(parts.cpu);
      add_amd(parts.amd);
      return add_entries(entries_of(part.bytes));
    }
    if (part.format != GPUKIT_FORMAT_CUBIN && part.format != GPUKIT_FORMAT_PTX) {
      support::fail(GPUKIT_ERROR_UNSUPPORTED,
                    "input {} is {}, but a fatbin is made of cubins, PTX, other fatbins and an "
                    "image for the CPU device, or of AMD code objects",
                    number, format_name(part.format));
    }
    if (part.target.empty()) {
      support::fail(GPUKIT_ERROR_INVALID_IMAGE, "input {} is PTX with no .target line", number);
    }
    add_entries({entry_for(part), "fatbin"});
  }

  [[nodiscard]] std::string finish() const {
    if (entries_.empty() && amd_.empty()) {
      support::fail(GPUKIT_ERROR_UNSUPPORTED,
                    "a fatbin needs code for a GPU; add a target such as sm_90");
    }
    FatbinHeader header{0, 1, sizeof header, entries_.size()};
    std::memcpy(&header.magic, fatbin_magic.data(), sizeof header.magic);
    std::string bytes = bytes_of(header) + entries_;
    const auto append = [&](std::string_view mark, std::string_view image) {
      ((bytes += mark) += bytes_of(std::uint64_t{image.size()})) += image;
    };
    if (!cpu_.empty()) append(cpu_mark, cpu_);
    for (const std::string_view object : amd_) append(amd_mark, object);
    return bytes;
  }

 private:
  // The driver would take one of two in silence.
  void claim(const std::string& target) {
    if (!targets_.insert(target).second) {
      support::fail(GPUKIT_ERROR_INVALID_ARGUMENT,
                    "two inputs are for {}, but a fatbin holds one image for each target; to join "
                    "their kernels, link them",
                    target);
    }
  }

  void add_entries(const Bytes& entries) {
    for_each_entry(entries, [&](const FatbinEntry& entry, auto&&...) { claim(target_of(entry)); });
    entries_ += entries.view();
  }

  void add_cpu(std::string_view image) {
    claim("cpu");
    cpu_ = image;
  }

  void add_amd(const std::vector<std::string_view>& objects) {
    for (const std::string_view object : objects)
      claim(CodeObject{amd_.emplace_back(object)}.target.name());
  }

  std::string entries_;
  std::vector<std::string_view> amd_;
  std::string_view cpu_;
  std::set<std::string> targets_;
};

}  // namespace

FatbinParts split_fatbin(std::string_view bytes) {
  const std::string_view entries = entries_of(bytes).view();
  const auto end = static_cast<std::size_t>(entries.data() - bytes.data()) + entries.size();
  FatbinParts parts{bytes.substr(0, end), {}, {}, !entries.empty()};
  std::string_view rest = bytes.substr(end);
  const auto take = [&](std::string_view mark, const char* what) {
    const Bytes after{rest.substr(mark.size()), "fatbin"};
    const auto size = after.get<std::uint64_t>(0, what);
    const std::string_view image = after.part(sizeof size, size, what).view();
    rest = after.view().substr(sizeof size + size);
    return image;
  };
  if (rest.starts_with(cpu_mark)) parts.cpu = take(cpu_mark, "its CPU image");
  while (rest.starts_with(amd_mark)) parts.amd.push_back(take(amd_mark, "an AMD code object"));
  if (!parts.has_cuda && parts.amd.empty()) Bytes{bytes, "fatbin"}.damaged("it holds no code");
  return parts;
}

void add_fatbin(Contents& contents, std::string_view bytes) {
  if (entries_of(bytes).size() == 0) Bytes{bytes, "fatbin"}.damaged("it holds no code");
  for_each_entry(entries_of(bytes), [&](const auto& entry, auto& header, auto& payload) {
    contents.add(read_entry(entry, header, payload));
    contents.add_target(target_of(entry));
  });
}

void add_needs_of_fatbin(Needs& needs, std::string_view bytes) {
  for_each_entry(entries_of(bytes), [&](const FatbinEntry& entry, auto&, const Bytes& payload) {
    if (entry.kind == FatbinEntry::cubin && (entry.flags & FatbinEntry::compressed) == 0 &&
        entry.obfuscation_key == 0) {
      add_needs_of_cubin(needs, payload.view());
    }
  });
}

Image read_fatbin(std::string_view bytes) {
  Contents contents;
  const FatbinParts parts = split_fatbin(bytes);
  if (parts.has_cuda) add_fatbin(contents, bytes);
  for (const std::string_view object : parts.amd) {
    Image part = read_code_object(object);
    contents.add_target(part.target);
    // The same kernel can have another symbol there, and a CUDA module has only its own.
    if (!parts.has_cuda) contents.add(std::move(part));
  }
  if (!parts.cpu.empty()) contents.add_target("cpu");
  return contents.take(GPUKIT_FORMAT_FATBIN);
}

Image bundle(std::span<const Image> parts) {
  FatbinWriter writer;
  for (std::size_t i = 0; i < parts.size(); ++i) writer.add(parts[i], i + 1);
  Image image = inspect(writer.finish());
  image.from_cache = std::ranges::all_of(parts, &Image::from_cache);
  for (const Image& part : parts) {
    add_origins(image, part);
    // Most warnings are the same for every target.
    if (image.log.find(part.log) != std::string::npos) continue;
    image.log += (image.log.empty() ? "" : "\n") + part.log;
  }
  return image;
}

}  // namespace gpukit::compile
