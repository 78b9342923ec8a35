// The driver takes a cubin without a length and follows every offset and index in it, so each is
// checked here first. Machine code, debug information and unknown attributes stay opaque.
#include <elf.h>

#include <bit>
#include <map>
#include <vector>

#include "backend/cuda/image/formats.hpp"
#include "backend/cuda/image/notes.hpp"
#include "image/bytes.hpp"
#include "image/names.hpp"

namespace gpukit::compile {
namespace {

// NVIDIA's section types. "Mercury" is a second copy of the code, from sm_100 on.
constexpr Elf64_Word info_section = SHT_LOPROC;
constexpr Elf64_Word call_graph_section = SHT_LOPROC + 0x01;
constexpr Elf64_Word global_section = SHT_LOPROC + 0x07;
constexpr Elf64_Word local_section = SHT_LOPROC + 0x09;
constexpr Elf64_Word shared_section = SHT_LOPROC + 0x0a;
constexpr Elf64_Word reserved_shared_section = SHT_LOPROC + 0x15;
constexpr Elf64_Word mercury_relocation_section = SHT_LOPROC + 0x82;
constexpr Elf64_Word mercury_info_section = SHT_LOPROC + 0x83;
constexpr Elf64_Word mercury_symbol_section = SHT_LOPROC + 0x85;
constexpr Elf64_Word compatibility_section = SHT_LOPROC + 0x86;

constexpr unsigned char entry_point_bit = 0x10;        // in st_other
constexpr unsigned char device_variable = STT_LOPROC;  // the type of one that is not yet linked

// Attributes in .nv.info.
constexpr std::uint8_t parameter_bank = 0x0a;
constexpr std::uint8_t externs = 0x0f;
constexpr std::uint8_t required_threads = 0x10;
constexpr std::uint8_t frame_size = 0x11;
constexpr std::uint8_t min_stack_size = 0x12;
constexpr std::uint8_t small_parameter = 0x17;
constexpr std::uint8_t parameter_bytes = 0x19;
constexpr std::uint8_t exit_offsets = 0x1c;
constexpr std::uint8_t max_stack_size = 0x23;
constexpr std::uint8_t register_count = 0x2f;
constexpr std::uint8_t cuda_version = 0x37;  // as 124 for CUDA 12.4
constexpr std::uint8_t large_parameter = 0x45;
constexpr std::uint8_t blocks_are_clusters = 0x5b;
// In .nv.compat.
constexpr std::uint8_t architecture_specific = 0x09;

struct Attribute {
  std::uint8_t id;
  std::uint16_t value;
  Bytes payload;
};

struct ParameterRecord {
  std::uint32_t index;
  std::uint16_t ordinal;
  std::uint16_t offset;
  std::uint32_t packed_size;
};

struct BankRecord {
  std::uint32_t symbol;
  std::uint16_t offset;
  std::uint16_t size;
};

bool has_bytes(const Elf64_Shdr& section) {
  switch (section.sh_type) {
    case SHT_NULL:
    case SHT_NOBITS:
    case global_section:
    case local_section:
    case shared_section:
    case reserved_shared_section: return false;
    default: return true;
  }
}

bool is_symbol_table(const Elf64_Shdr& section) {
  return section.sh_type == SHT_SYMTAB || section.sh_type == mercury_symbol_section;
}

bool is_from_driver(std::string_view symbol) {
  return symbol == "vprintf" || symbol == "malloc" || symbol == "free" || symbol == "__assertfail";
}

std::uint64_t padded(std::uint64_t size) {
  return (size + 3) / 4 * 4;
}

class Cubin {
 public:
  explicit Cubin(std::string_view bytes)
      : file_(bytes, "cubin"),
        header_(file_.get<Elf64_Ehdr>(0, "the ELF header")),
        budget_(8 * file_.size()) {}

  Image read() {
    check_header();
    read_section_table();
    check_segments();
    for (const auto& section : sections_) check_section(section);
    for (const auto& section : sections_) check_contents(section);
    Image image = describe();
    read_notes(image, file_.view().substr(end_of_elf()));
    return image;
  }

  CubinTraits traits() {
    read_section_table();
    CubinTraits traits{.abi_version = header_.e_ident[EI_ABIVERSION], .compatibility = {}};
    for (const auto& entry : sections_) {
      if (entry.sh_type == mercury_symbol_section) traits.has_mercury = true;
      if (entry.sh_type == compatibility_section) traits.compatibility = contents(entry).view();
    }
    return traits;
  }

  void add_needs(Needs& needs) {
    read_section_table();
    for (const auto& entry : sections_) {
      if (entry.sh_type != info_section) continue;
      for (const auto& [id, value, payload] : attributes(entry)) {
        if (id != cuda_version || payload.size() != 4) continue;
        needs.cuda_major = std::max(needs.cuda_major, payload.get<unsigned>(0, "a version") / 10);
      }
    }
    if (header_.e_type != ET_REL) return;
    for (const auto& entry : entries<Elf64_Sym>(*symbols_)) {
      if (entry.st_shndx != SHN_UNDEF || ELF64_ST_BIND(entry.st_info) != STB_GLOBAL) continue;
      const std::string_view name = text(symbols_->sh_link, entry.st_name);
      if (!is_from_driver(name)) needs.undefined.insert(describe_global(name).name);
    }
  }

 private:
  void check_header() const {
    if (header_.e_machine != EM_CUDA) {
      support::fail(GPUKIT_ERROR_INVALID_IMAGE,
                    "the image is an ELF file for machine type {}, not a cubin; for a cubin, give "
                    "nvcc -cubin or -fatbin",
                    header_.e_machine);
    }
    if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB ||
        header_.e_ehsize != sizeof(Elf64_Ehdr) || header_.e_shentsize != sizeof(Elf64_Shdr) ||
        (header_.e_phnum != 0 && header_.e_phentsize != sizeof(Elf64_Phdr))) {
      file_.damaged("its header is not that of a 64-bit little-endian ELF file");
    }
  }

  // Counts too large for the header are in the first section's entry.
  void read_section_table() {
    const auto first = file_.get<Elf64_Shdr>(header_.e_shoff, "the section table");
    const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : first.sh_size;
    if (count > file_.size()) file_.damaged("it claims {} sections", count);
    sections_ = records<Elf64_Shdr>(
        file_.part(header_.e_shoff, count * sizeof(Elf64_Shdr), "the section table"));
    if (first.sh_type != SHT_NULL) file_.damaged("its first section is not the empty one");
    section_names_ = header_.e_shstrndx == SHN_XINDEX ? first.sh_link : header_.e_shstrndx;

    for (const auto& candidate : sections_) {
      if (candidate.sh_type != SHT_SYMTAB) continue;
      if (symbols_ != nullptr) file_.damaged("it has two symbol tables");
      symbols_ = &candidate;
    }
    if (symbols_ == nullptr) file_.damaged("it has no symbol table");
  }

  [[nodiscard]] std::uint64_t end_of_elf() const {
    std::uint64_t end = std::max(header_.e_shoff + sections_.size() * sizeof(Elf64_Shdr),
                                 header_.e_phoff + header_.e_phnum * sizeof(Elf64_Phdr));
    for (const auto& entry : sections_) {
      if (has_bytes(entry)) end = std::max(end, entry.sh_offset + entry.sh_size);
    }
    return end;
  }

  void check_segments() {
    const Bytes table =
        file_.part(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), "the segment table");
    for (const auto& segment : records<Elf64_Phdr>(table)) {
      // The linker rounds a segment's size up to its alignment, even past the file's end.
      const std::uint64_t size = segment.p_filesz - segment.p_filesz % 8;
      file_.require(segment.p_offset, size, "a segment");
    }
  }

  void check_section(const Elf64_Shdr& entry) {
    text(section_names_, entry.sh_name);
    contents(entry);
    section(entry.sh_link);
    if ((entry.sh_flags & SHF_INFO_LINK) != 0) section(entry.sh_info);
    if (entry.sh_addralign != 0 && !std::has_single_bit(entry.sh_addralign)) {
      file_.damaged("a section's alignment is {}", entry.sh_addralign);
    }
    // Code names its function in the low 24 bits.
    if ((entry.sh_flags & SHF_EXECINSTR) != 0) {
      symbol(section(entry.sh_link), entry.sh_info & 0xffffffU);
    }
  }

  void check_contents(const Elf64_Shdr& entry) {
    switch (entry.sh_type) {
      case SHT_SYMTAB:
      case mercury_symbol_section: check_symbols(entry); break;
      case SHT_REL: check_relocations<Elf64_Rel>(entry); break;
      case SHT_RELA:
      case mercury_relocation_section: check_relocations<Elf64_Rela>(entry); break;
      case SHT_NOTE: check_notes(contents(entry)); break;
      case call_graph_section: check_call_graph(entry); break;
      case info_section: check_info(entry); break;
      case mercury_info_section: attributes(entry); break;
      case compatibility_section:
        for (const auto& attribute : attributes(entry)) {
          specific_ = specific_ || (attribute.id == architecture_specific && attribute.value != 0);
        }
        break;
      default: break;
    }
  }

  void check_symbols(const Elf64_Shdr& table) {
    const auto symbols = entries<Elf64_Sym>(table);
    if (table.sh_info > symbols.size()) file_.damaged("it has more local symbols than symbols");
    for (const auto& entry : symbols) {
      text(table.sh_link, entry.st_name);
      if (entry.st_shndx >= SHN_LORESERVE) continue;
      const auto& home = section(entry.st_shndx);
      if (&table == symbols_ && has_bytes(home)) {
        contents(home).require(entry.st_value, entry.st_size, "a symbol");
      }
    }
  }

  template <class Relocation>
  void check_relocations(const Elf64_Shdr& table) {
    const auto& target = section(table.sh_info);
    for (const auto& relocation : entries<Relocation>(table)) {
      symbol(section(table.sh_link), ELF64_R_SYM(relocation.r_info));
      // Mercury code is packed, and its offsets refer to the unpacked form.
      if (table.sh_type == mercury_relocation_section) continue;
      contents(target).require(relocation.r_offset, 4, "a relocation");
    }
  }

  void check_notes(const Bytes& notes) {
    spend(notes.size());
    for (std::uint64_t offset = 0; offset < notes.size();) {
      const auto note = notes.get<Elf64_Nhdr>(offset, "a note");
      const std::uint64_t size = sizeof note + padded(note.n_namesz) + note.n_descsz;
      offset += padded(notes.part(offset, size, "a note").size());
    }
  }

  // Pairs of words. The first is a caller; a negative second one begins the next list.
  void check_call_graph(const Elf64_Shdr& graph) {
    struct Edge {
      std::uint32_t caller;
      std::int32_t callee;
    };
    bool direct_calls = false;
    for (const auto& edge : records<Edge>(contents(graph))) {
      symbol(*symbols_, edge.caller);
      if (edge.callee < 0) {
        direct_calls = edge.callee == -1;
      } else if (direct_calls) {
        symbol(*symbols_, static_cast<std::uint32_t>(edge.callee));
      }
    }
  }

  void check_info(const Elf64_Shdr& info) {
    const auto all = attributes(info);
    for (const auto& [id, value, payload] : all) {
      switch (id) {
        case frame_size:
        case min_stack_size:
        case max_stack_size:
        case register_count:
          symbol(*symbols_, payload.get<std::uint32_t>(0, "a function's attribute"));
          break;
        case externs:
          for (const auto index : records<std::uint32_t>(payload)) {
            symbol(*symbols_, index);
          }
          break;
        case exit_offsets:
          for (const auto offset : records<std::uint32_t>(payload)) {
            contents(section(info.sh_info)).require(offset, 1, "an exit instruction");
          }
          break;
        case required_threads: required_blocks_[info.sh_info] = block_of(payload); break;
        case blocks_are_clusters: counting_clusters_.insert(info.sh_info); break;
        case parameter_bank: check_bank(payload.get<BankRecord>(0, "a parameter bank")); break;
        default: break;
      }
    }
    if (auto sizes = parameter_sizes(all); !sizes.empty()) {
      parameters_[info.sh_info] = std::move(sizes);
    }
  }

  std::array<std::uint32_t, 3> block_of(const Bytes& payload) {
    std::array<std::uint32_t, 3> block{1, 1, 1};
    const auto axes = records<std::uint32_t>(payload);
    std::copy_n(axes.begin(), std::min(axes.size(), block.size()), block.begin());
    return std::ranges::count(block, 0U) == 0 ? block : decltype(block){};
  }

  void check_bank(const BankRecord& bank) const {
    const auto home = symbol(*symbols_, bank.symbol).st_shndx;
    // Some of NVIDIA's own libraries leave the bank's symbol undefined.
    if (home == SHN_UNDEF || home == SHN_XINDEX) return;
    contents(section(home)).require(bank.offset, bank.size, "a parameter bank");
  }

  [[nodiscard]] std::vector<Parameter> parameter_sizes(const std::vector<Attribute>& all) const {
    std::map<std::uint16_t, std::uint32_t> sizes;
    std::uint64_t end = 0;
    std::uint64_t total = 0;
    for (const auto& [id, value, payload] : all) {
      if (id == parameter_bytes) total = value;
      if (id != small_parameter && id != large_parameter) continue;
      const auto record = payload.get<ParameterRecord>(0, "a parameter");
      const std::uint32_t size =
          id == small_parameter ? record.packed_size >> 18U : record.packed_size & 0xffffU;
      if (!sizes.emplace(record.ordinal, size).second) file_.damaged("a parameter comes twice");
      end = std::max<std::uint64_t>(end, record.offset + size);
    }
    if (end > total) file_.damaged("parameters take {} bytes of a bank of {}", end, total);

    std::vector<Parameter> parameters;
    for (const auto& [ordinal, size] : sizes) {
      if (ordinal != parameters.size()) file_.damaged("a parameter is missing");
      parameters.emplace_back().size = size;
    }
    return parameters;
  }

  Image describe() {
    Image image;
    image.format = GPUKIT_FORMAT_CUBIN;
    image.target = target();
    for (const auto& entry : entries<Elf64_Sym>(*symbols_)) {
      if (entry.st_shndx == SHN_UNDEF) continue;
      const auto type = ELF64_ST_TYPE(entry.st_info);
      const std::string_view name = text(symbols_->sh_link, entry.st_name);
      if (type == STT_FUNC && (entry.st_other & entry_point_bit) != 0) {
        if (is_device_runtime_symbol(name)) continue;
        // With 65280 sections or more, the index is elsewhere; the driver then lists the kernels.
        if (entry.st_shndx >= SHN_LORESERVE) {
          image.kernels.clear();
          break;
        }
        const auto& parameters = parameters_[entry.st_shndx];
        spend(parameters.size());
        image.kernels.push_back(describe_kernel(name, parameters));
        image.kernels.back().required_block = required_blocks_[entry.st_shndx];
        image.kernels.back().grid_unit =
            counting_clusters_.contains(entry.st_shndx) ? GridUnit::clusters : GridUnit::blocks;
      } else if ((type == STT_OBJECT || type == device_variable) && is_user_variable(entry, name)) {
        image.globals.push_back(describe_global(name));
      }
    }
    return image;
  }

  bool is_user_variable(const Elf64_Sym& entry, std::string_view name) {
    if (entry.st_shndx >= SHN_LORESERVE || is_generated_symbol(name)) return false;
    const std::string_view home = text(section_names_, section(entry.st_shndx).sh_name);
    return home.starts_with(".nv.global") || home.starts_with(".nv.constant");
  }

  // Version 8 of the ABI moved the architecture up by a byte.
  [[nodiscard]] std::string target() const {
    const bool moved = header_.e_ident[EI_ABIVERSION] >= 8;
    const unsigned number = (header_.e_flags >> (moved ? 8U : 0U)) & 0xffU;
    const bool specific = specific_ || (header_.e_flags & (moved ? 0x8U : 0x800U)) != 0;
    return support::format("sm_{}{}", number, specific ? "a" : "");
  }

  // These throw unless what they are asked for is there, so they also serve as checks.
  // NOLINTBEGIN(modernize-use-nodiscard)
  const Elf64_Shdr& section(std::uint64_t index) const {
    if (index >= sections_.size()) {
      file_.damaged("it refers to section {}, but has {}", index, sections_.size());
    }
    return sections_[index];
  }

  Bytes contents(const Elf64_Shdr& entry) const {
    return has_bytes(entry) ? file_.part(entry.sh_offset, entry.sh_size, "a section")
                            : file_.part(0, 0, "a section");
  }

  Elf64_Sym symbol(const Elf64_Shdr& table, std::uint64_t index) const {
    if (!is_symbol_table(table)) file_.damaged("a section is taken for a symbol table");
    return contents(table).get<Elf64_Sym>(index * sizeof(Elf64_Sym), "a symbol's entry");
  }
  // NOLINTEND(modernize-use-nodiscard)

  std::string_view text(std::uint64_t table, std::uint64_t offset) {
    if (section(table).sh_type != SHT_STRTAB) file_.damaged("a section is taken for names");
    const std::string_view strings = contents(section(table)).view();
    const std::size_t end = strings.find('\0', offset);
    if (end == std::string_view::npos) file_.damaged("a name runs past the end of its table");
    spend(end - offset);
    return strings.substr(offset, end - offset);
  }

  std::vector<Attribute> attributes(const Elf64_Shdr& entry) {
    struct Head {
      std::uint8_t format;
      std::uint8_t id;
      std::uint16_t value;
    };
    constexpr std::uint8_t with_payload = 4;

    const Bytes bytes = contents(entry);
    spend(bytes.size());
    std::vector<Attribute> found;
    for (std::uint64_t offset = 0; offset < bytes.size();) {
      const auto head = bytes.get<Head>(offset, "an attribute");
      if (head.format == 0 || head.format > with_payload) {
        file_.damaged("an attribute has format {}", head.format);
      }
      const std::uint64_t size = head.format == with_payload ? head.value : 0;
      found.push_back({head.id, head.value, bytes.part(offset + 4, size, "an attribute")});
      offset += 4 + padded(size);
    }
    return found;
  }

  template <class T>
  std::vector<T> entries(const Elf64_Shdr& table) {
    if (table.sh_entsize != sizeof(T)) {
      file_.damaged("a table has entries of {} bytes, not {}", table.sh_entsize, sizeof(T));
    }
    return records<T>(contents(table));
  }

  template <class T>
  std::vector<T> records(const Bytes& bytes) {
    if (bytes.size() % sizeof(T) != 0) file_.damaged("a table ends within an entry");
    spend(bytes.size());
    std::vector<T> all(bytes.size() / sizeof(T));
    const std::string_view view = bytes.view();
    if (!all.empty()) std::memcpy(all.data(), view.data(), view.size());
    return all;
  }

  // Tables and names that overlap could make the work quadratic in the file's size.
  void spend(std::uint64_t bytes) {
    if (bytes > budget_) file_.damaged("its tables overlap");
    budget_ -= bytes;
  }

  Bytes file_;
  Elf64_Ehdr header_;
  std::uint64_t budget_;
  std::vector<Elf64_Shdr> sections_;
  std::uint64_t section_names_ = 0;
  const Elf64_Shdr* symbols_ = nullptr;
  std::map<std::uint64_t, std::vector<Parameter>> parameters_;  // by the section of the code
  std::map<std::uint64_t, std::array<std::uint32_t, 3>> required_blocks_;  // likewise
  std::set<std::uint64_t> counting_clusters_;                              // likewise
  bool specific_ = false;
};

}  // namespace

Image read_cubin(std::string_view bytes) {
  return Cubin{bytes}.read();
}

void add_needs_of_cubin(Needs& needs, std::string_view bytes) {
  Cubin{bytes}.add_needs(needs);
}

CubinTraits traits_of_cubin(std::string_view bytes) {
  return Cubin{bytes}.traits();
}

}  // namespace gpukit::compile
