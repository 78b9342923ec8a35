#include "compile/cache/entry.hpp"

#include <algorithm>
#include <concepts>
#include <type_traits>
#include <utility>

#include "image/bytes.hpp"
#include "image/types.hpp"

namespace gpukit::compile {
namespace {

constexpr std::string_view signature = "gpukit cache entry 1\n";

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// Copied as its bytes.
template <class T>
concept Plain =
    std::integral<T> || std::same_as<T, Hash> || std::same_as<T, Stamp> || std::is_enum_v<T>;

// Each record lists its fields once, for both directions. The images that users save for the CPU
// and OpenCL devices have this form too, so every later release must still read these fields.
void fields(auto& each, Is<FileState> auto& file) {
  each(file.path, file.stamp, file.hash, file.settled);
}

void fields(auto& each, Is<Parameter> auto& parameter) {
  each(parameter.kind, parameter.type, parameter.size, parameter.type_name);
}

void fields(auto& each, Is<Symbol> auto& symbol) {
  each(symbol.name, symbol.symbol, symbol.aliases);
}

void fields(auto& each, Is<Kernel> auto& kernel) {
  each(kernel.name, kernel.symbol, kernel.aliases, kernel.parameters);
}

void fields(auto& each, Is<Image> auto& image) {
  each(image.format, image.bytes, image.target, image.log, image.kernels, image.globals,
       image.unnamed_templates, image.hints);
}

void fields(auto& each, Is<Entry> auto& entry) {
  each(entry.key, entry.files, entry.absent, entry.image);
}

// These follow the rest, and are missing from what version 0.1 stored.
void for_later_fields(Is<Image> auto& image, const auto& visit) {
  for (auto* kernels : {&image.kernels, &image.hints}) {
    for (auto& kernel : *kernels) std::ranges::for_each(kernel.parameters, visit);
  }
}

// And these follow those.
void shape_fields(auto& each, Is<Kernel> auto& kernel) {
  auto& block = kernel.required_block;
  each(block[0], block[1], block[2], kernel.grid_unit);
}

class Writer {
 public:
  void operator()(const auto&... values) { (put(values), ...); }

  std::string bytes;

 private:
  template <class T>
  void put(const T& value) {
    if constexpr (Plain<T>) {
      bytes.append(reinterpret_cast<const char*>(&value), sizeof value);
    } else {
      fields(*this, value);
    }
  }

  void put(const std::string& text) {
    put(std::uint64_t{text.size()});
    bytes += text;
  }

  template <class T>
  void put(const std::vector<T>& items) {
    put(std::uint64_t{items.size()});
    for (const T& item : items) put(item);
  }
};

class Reader {
 public:
  explicit Reader(std::string_view bytes) : bytes_(bytes, "cache entry") {}

  void operator()(auto&... values) { (get(values), ...); }
  [[nodiscard]] bool at_end() const { return offset_ == bytes_.size(); }

 private:
  template <Plain T>
  T take() {
    return bytes_.get<T>(std::exchange(offset_, offset_ + sizeof(T)), "a field");
  }

  template <class T>
  void get(T& value) {
    if constexpr (Plain<T>) {
      value = take<T>();
    } else {
      fields(*this, value);
    }
  }

  void get(bool& flag) { flag = take<std::uint8_t>() != 0; }

  void get(std::string& text) {
    const auto size = take<std::uint64_t>();
    text = bytes_.part(offset_, size, "a text").view();
    offset_ += size;
  }

  template <class T>
  void get(std::vector<T>& items) {
    for (auto count = take<std::uint64_t>(); count > 0; --count) get(items.emplace_back());
  }

  Bytes bytes_;
  std::uint64_t offset_ = 0;
};

}  // namespace

std::string seal_entry(std::string_view fields) {
  Writer writer{std::string{signature}};
  writer(hash_of(fields));
  return writer.bytes += fields;
}

std::string encode_entry(const Entry& entry) {
  Writer writer;
  writer(entry);
  for_later_fields(entry.image, [&](const Parameter& one) { writer(one.to_const, one.layout); });
  for (const Kernel& kernel : entry.image.kernels) shape_fields(writer, kernel);
  return seal_entry(writer.bytes);
}

std::optional<Entry> decode_entry(std::string_view bytes) {
  if (!bytes.starts_with(signature)) return std::nullopt;
  bytes.remove_prefix(signature.size());
  try {
    Reader reader{bytes};
    Hash checksum{};
    reader(checksum);
    if (checksum != hash_of(bytes.substr(sizeof checksum))) return std::nullopt;
    Entry entry;
    reader(entry);
    if (reader.at_end()) return entry;
    for_later_fields(entry.image, [&](Parameter& one) {
      std::string layout;
      reader(one.to_const, layout);
      set_layout(one, layout);
    });
    for (Kernel& kernel : entry.image.kernels) shape_fields(reader, kernel);
    if (reader.at_end()) return entry;
  } catch (const support::Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace gpukit::compile
