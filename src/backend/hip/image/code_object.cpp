// The runtime takes a code object without a length and follows every offset and index in it, so
// each is checked here first. Machine code and debug information stay opaque.
#include "backend/hip/image/code_object.hpp"

#include <elf.h>

#include <algorithm>
#include <bit>
#include <map>
#include <optional>

#include "image/bytes.hpp"

namespace gpukit::compile {
namespace {

constexpr unsigned char hsa_abi = 64;
constexpr unsigned char oldest_abi_version = 2;  // of code object version 4
constexpr Elf64_Word metadata_note = 32;
constexpr std::string_view metadata_owner{"AMDGPU\0", 7};
constexpr std::uint64_t most_loaded_bytes = 1ULL << 40;

struct KernelDescriptor {
  std::uint32_t shared_bytes;
  std::uint32_t private_bytes;
  std::uint32_t argument_bytes;
  std::uint32_t reserved;
  std::uint64_t code_offset;  // from the descriptor
  std::array<char, 40> settings;
};

class ElfReader {
 public:
  ElfReader(std::string_view bytes, CodeObject& result)
      : file_(bytes, "code object"),
        header_(file_.get<Elf64_Ehdr>(0, "the ELF header")),
        result_(result) {}

  void read() {
    check_header();
    segments_ = records<Elf64_Phdr>(
        within(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), "the segment table"));
    sections_ = records<Elf64_Shdr>(
        within(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr), "the section table"));
    for (const auto& segment : segments_) check_segment(segment);
    for (const auto& section : sections_) check_section(section);
    for (const auto& section : sections_) read_section(section);
    if (!metadata_) file_.damaged("it has no note on its kernels");
    for (const auto& kernel : metadata_->kernels) check_descriptor(kernel);
    read_target(metadata_->target);
    result_.kernels = std::move(metadata_->kernels);
    result_.elf = file_.view().substr(0, end_);
  }

 private:
  void check_header() const {
    const auto& ident = header_.e_ident;
    if (!file_.view().starts_with(ELFMAG) || header_.e_machine != EM_AMDGPU ||
        ident[EI_CLASS] != ELFCLASS64 || ident[EI_DATA] != ELFDATA2LSB ||
        ident[EI_VERSION] != EV_CURRENT || header_.e_version != EV_CURRENT ||
        header_.e_ehsize != sizeof(Elf64_Ehdr) || header_.e_shentsize != sizeof(Elf64_Shdr)) {
      file_.damaged("its header is not that of a 64-bit ELF file for an AMD GPU");
    }
    if (ident[EI_OSABI] != hsa_abi || ident[EI_ABIVERSION] < oldest_abi_version) {
      support::fail(GPUKIT_ERROR_INVALID_IMAGE,
                    "the code object is for another runtime than HIP, or older than version 4; "
                    "compile its source with ROCm 6 or 7");
    }
    if (header_.e_type != ET_DYN || header_.e_phentsize != sizeof(Elf64_Phdr)) {
      support::fail(GPUKIT_ERROR_INVALID_IMAGE,
                    "the code object is not linked; make it with hipcc --genco");
    }
    if (header_.e_phoff % 8 != 0 || header_.e_shoff % 8 != 0) file_.damaged("a table is unaligned");
  }

  Bytes within(std::uint64_t offset, std::uint64_t size, const char* what) {
    const Bytes part = file_.part(offset, size, what);
    end_ = std::max(end_, offset + size);
    return part;
  }

  template <class T>
  [[nodiscard]] std::vector<T> records(const Bytes& table) const {
    std::vector<T> all;
    for (std::uint64_t at = 0; at < table.size(); at += sizeof(T))
      all.push_back(table.get<T>(at, "a table's entry"));
    return all;
  }

  template <class T>
  [[nodiscard]] std::vector<T> records(const Elf64_Shdr& section) const {
    if (section.sh_entsize != sizeof(T) || section.sh_offset % 8 != 0)
      file_.damaged("a table has entries of {} bytes at {}", section.sh_entsize, section.sh_offset);
    return records<T>(contents(section));
  }

  [[nodiscard]] Bytes contents(const Elf64_Shdr& section) const {
    return file_.part(section.sh_offset, section.sh_size, "a section");
  }

  [[nodiscard]] const Elf64_Shdr& section_at(std::uint64_t index) const {
    if (index >= sections_.size()) file_.damaged("it has no section {}", index);
    return sections_[index];
  }

  [[nodiscard]] std::string_view name_at(std::uint64_t table_index, std::uint64_t offset) {
    const Elf64_Shdr& table = section_at(table_index);
    const std::string_view names = table.sh_type == SHT_STRTAB ? contents(table).view() : "";
    if (offset >= names.size() || names.back() != '\0') file_.damaged("a name is not in its table");
    const std::string_view name{&names[offset]};
    name_bytes_ += name.size();
    if (name_bytes_ > 16 * file_.size()) file_.damaged("its names overlap");
    return name;
  }

  // The loaded segment that holds those addresses; null if none does.
  [[nodiscard]] const Elf64_Phdr* segment_of(std::uint64_t address, std::uint64_t size) const {
    const auto holds = [&](const Elf64_Phdr& each) {
      return address >= each.p_vaddr && size <= each.p_memsz &&
             address - each.p_vaddr <= each.p_memsz - size;
    };
    const auto found = std::ranges::find_if(loaded_, holds);
    return found != loaded_.end() ? &*found : nullptr;
  }

  void check_segment(const Elf64_Phdr& segment) {
    within(segment.p_offset, segment.p_filesz, "a segment");
    if (segment.p_type == PT_NOTE) read_notes(segment);
    if (segment.p_type != PT_LOAD) return;
    const bool in_order =
        loaded_.empty() || segment.p_vaddr >= loaded_.back().p_vaddr + loaded_.back().p_memsz;
    if (segment.p_filesz > segment.p_memsz || segment.p_memsz > most_loaded_bytes ||
        segment.p_vaddr > most_loaded_bytes || !std::has_single_bit(segment.p_align) || !in_order ||
        loaded_.size() == 16) {
      file_.damaged("a segment takes {} bytes at address {:#x}", segment.p_memsz, segment.p_vaddr);
    }
    loaded_.push_back(segment);
  }

  void check_section(const Elf64_Shdr& section) {
    if (section.sh_type != SHT_NOBITS) within(section.sh_offset, section.sh_size, "a section");
    (void)section_at(section.sh_link);
    (void)name_at(header_.e_shstrndx, section.sh_name);
    if ((section.sh_flags & SHF_ALLOC) == 0) return;
    const Elf64_Phdr* segment = segment_of(section.sh_addr, section.sh_size);
    if (segment == nullptr ||
        (section.sh_type != SHT_NOBITS &&
         section.sh_offset - segment->p_offset != section.sh_addr - segment->p_vaddr)) {
      file_.damaged("a section at address {:#x} is in no segment", section.sh_addr);
    }
  }

  void read_section(const Elf64_Shdr& section) {
    const Elf64_Word type = section.sh_type;
    if (type != SHT_SYMTAB && type != SHT_DYNSYM && type != SHT_RELA && type != SHT_NOTE) return;
    table_bytes_ += section.sh_size;
    if (table_bytes_ > file_.size()) file_.damaged("its tables overlap");
    if (type == SHT_RELA) return check_relocations(section);
    if (type != SHT_NOTE) return read_symbols(section);
    const auto is_it = [&](const Elf64_Phdr& segment) {
      return segment.p_type == PT_NOTE && section.sh_offset >= segment.p_offset &&
             section.sh_offset + section.sh_size <= segment.p_offset + segment.p_filesz;
    };
    if (std::ranges::none_of(segments_, is_it)) file_.damaged("a note is in no segment");
  }

  void read_symbols(const Elf64_Shdr& table) {
    for (const auto& symbol : records<Elf64_Sym>(table)) {
      const std::string_view name = name_at(table.sh_link, symbol.st_name);
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS) continue;
      const Elf64_Shdr& home = section_at(symbol.st_shndx);
      const std::uint64_t start = symbol.st_value - home.sh_addr;
      if (start > home.sh_size || symbol.st_size > home.sh_size - start)
        file_.damaged("a symbol lies outside its section");
      const bool is_exported = table.sh_type == SHT_DYNSYM;
      const bool is_variable = ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT;
      if (is_exported && is_variable) exported_[name] = symbol;
      result_.symbols.push_back({name, symbol.st_size,
                                 home.sh_type == SHT_NOBITS ? 0 : home.sh_offset + start,
                                 is_variable, is_exported});
    }
  }

  void check_relocations(const Elf64_Shdr& table) const {
    const std::uint64_t symbols = section_at(table.sh_link).sh_size / sizeof(Elf64_Sym);
    (void)section_at(table.sh_info);
    for (const auto& entry : records<Elf64_Rela>(table)) {
      const bool is_loaded = (table.sh_flags & SHF_ALLOC) != 0;
      if (ELF64_R_SYM(entry.r_info) >= symbols ||
          (is_loaded && segment_of(entry.r_offset, sizeof(std::uint64_t)) == nullptr)) {
        file_.damaged("a relocation at {:#x} has no place or no symbol", entry.r_offset);
      }
    }
  }

  void read_notes(const Elf64_Phdr& segment) {
    const Bytes notes = file_.part(segment.p_offset, segment.p_filesz, "its notes");
    note_bytes_ += notes.size();
    if (segment.p_align != 4 || segment.p_offset % 4 != 0 || note_bytes_ > file_.size())
      file_.damaged("its notes are unaligned, or overlap");
    const auto padded = [](std::uint64_t size) { return (size + 3) / 4 * 4; };
    for (std::uint64_t at = 0; at < notes.size();) {
      const auto note = notes.get<Elf64_Nhdr>(at, "a note");
      const Bytes owner = notes.part(at + sizeof note, note.n_namesz, "a note");
      at += sizeof note + padded(note.n_namesz);
      const Bytes body = notes.part(at, note.n_descsz, "a note");
      at += padded(note.n_descsz);
      if (note.n_type != metadata_note || owner.view() != metadata_owner) continue;
      AmdMetadata more = read_amd_metadata(body);
      // A link of several objects keeps the note of each.
      if (metadata_) std::ranges::move(metadata_->kernels, std::back_inserter(more.kernels));
      metadata_ = std::move(more);
    }
  }

  void check_descriptor(const AmdMetadata::Kernel& kernel) {
    const auto entry = exported_.extract(kernel.descriptor);
    if (!entry || kernel.descriptor != std::string{kernel.symbol} + ".kd")
      file_.damaged("a kernel has no descriptor of its own");
    const Elf64_Sym& symbol = entry.mapped();
    const Elf64_Shdr& home = section_at(symbol.st_shndx);
    const auto descriptor = contents(home).get<KernelDescriptor>(symbol.st_value - home.sh_addr,
                                                                 "a kernel's descriptor");
    const Elf64_Phdr* code = segment_of(symbol.st_value + descriptor.code_offset, 4);
    if (code == nullptr || (code->p_flags & PF_X) == 0) file_.damaged("a kernel has no code");
  }

  void read_target(std::string_view text) {
    auto target = text.starts_with(amd_triple) ? parse_amd_target(text.substr(amd_triple.size()))
                                               : std::nullopt;
    if (!target) file_.damaged("it names no target");
    result_.target = std::move(*target);
  }

  Bytes file_;
  Elf64_Ehdr header_;
  CodeObject& result_;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Phdr> loaded_;
  std::vector<Elf64_Shdr> sections_;
  std::map<std::string_view, Elf64_Sym> exported_;  // variables and descriptors
  std::optional<AmdMetadata> metadata_;
  std::uint64_t end_ = 0;
  // These keep the work in proportion to the file.
  std::uint64_t name_bytes_ = 0;
  std::uint64_t note_bytes_ = 0;
  std::uint64_t table_bytes_ = 0;
};

}  // namespace

CodeObject::CodeObject(std::string_view bytes) {
  ElfReader{bytes, *this}.read();
}

const CodeObject::Symbol* CodeObject::find(std::string_view name) const {
  const auto found = std::ranges::find(symbols, name, &Symbol::name);
  return found != symbols.end() ? &*found : nullptr;
}

}  // namespace gpukit::compile
