#include "backend/cpu/compiler/object.hpp"

namespace gpukit::backend::cpu {

namespace {

template <class T>
const T& entry_at(const std::vector<T>& table, std::uint64_t index, const compile::Bytes& file) {
  if (index >= table.size()) file.damaged("it refers to entry {} of {}", index, table.size());
  return table[index];
}

}  // namespace

Object::Object(std::string_view bytes) : bytes_(bytes, "host compiler's output") {
  const auto header = bytes_.get<Elf64_Ehdr>(0, "the header");
  if (!bytes.starts_with(ELFMAG) || header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_shnum == 0) {
    bytes_.damaged("it is not a 64-bit ELF file of fewer than {} sections", SHN_LORESERVE);
  }
  section_names_ = header.e_shstrndx;
  for (std::uint64_t i = 0; i < header.e_shnum; ++i) {
    sections_.push_back(
        bytes_.get<Elf64_Shdr>(header.e_shoff + i * sizeof(Elf64_Shdr), "a section"));
  }
  for (std::uint32_t i = 0; i < sections_.size(); ++i) {
    if (sections_[i].sh_type == SHT_SYMTAB && symbols_.empty()) read_symbols(i);
  }
  for (std::uint32_t i = 0; i < sections_.size() && header.e_type == ET_REL; ++i) {
    if (sections_[i].sh_type == SHT_RELA) read_references(i);
  }
}

void Object::read_symbols(std::uint32_t section) {
  const auto table = contents(section);
  for (std::uint64_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Sym)) {
    const auto raw = table.get<Elf64_Sym>(offset, "a symbol");
    symbols_.push_back({text_at(sections_[section].sh_link, raw.st_name), raw.st_info & 0xfU,
                        raw.st_shndx, raw.st_value, raw.st_size});
  }
  for (const Symbol& symbol : symbols_) {
    if (symbol.type != STT_FUNC && symbol.type != STT_OBJECT && symbol.type != STT_TLS) continue;
    by_name_.emplace(symbol.name, &symbol);
    by_section_.emplace(symbol.section, &symbol);
  }
}

void Object::read_references(std::uint32_t section) {
  const std::uint32_t from = sections_[section].sh_info;
  if ((entry_at(sections_, from, bytes_).sh_flags & SHF_ALLOC) == 0) return;
  const auto table = contents(section);
  for (std::uint64_t offset = 0; offset < table.size(); offset += sizeof(Elf64_Rela)) {
    const auto relocation = table.get<Elf64_Rela>(offset, "a relocation");
    const Symbol* to = &entry_at(symbols_, ELF64_R_SYM(relocation.r_info), bytes_);
    // A local symbol is referred to through its section.
    if (to->type == STT_SECTION && by_section_.contains(to->section)) to = by_section_[to->section];
    references_.emplace(std::pair{from, relocation.r_offset}, to);
  }
}

const Object::Symbol& Object::named(std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) bytes_.damaged("it lacks the symbol {}", name);
  return *found->second;
}

std::string_view Object::section_name(const Symbol& symbol) const {
  if (symbol.section >= sections_.size()) return "";
  return text_at(section_names_, sections_[symbol.section].sh_name);
}

const Object::Symbol* Object::pointee(const Symbol& symbol, std::uint64_t offset) const {
  const auto found = references_.find({symbol.section, symbol.value + offset});
  return found == references_.end() ? nullptr : found->second;
}

std::set<const Object::Symbol*> Object::reachable_from(const Symbol& start) const {
  std::set<const Symbol*> reached{&start};
  for (std::vector pending{&start}; !pending.empty();) {
    const auto section = pending.back()->section;
    pending.pop_back();
    for (auto next = references_.lower_bound({section, 0});
         next != references_.end() && next->first.first == section; ++next) {
      if (reached.insert(next->second).second) pending.push_back(next->second);
    }
  }
  return reached;
}

compile::Bytes Object::contents(std::uint32_t section) const {
  const auto header = entry_at(sections_, section, bytes_);
  return bytes_.part(header.sh_offset, header.sh_size, "a section");
}

std::string_view Object::text_at(std::uint32_t section, std::uint32_t offset) const {
  const auto table = contents(section);
  table.require(offset, 1, "a name");
  const auto rest = table.view().substr(offset);
  return rest.substr(0, rest.find('\0'));
}

}  // namespace gpukit::backend::cpu
