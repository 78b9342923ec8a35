#include "backend/cuda/image/inspect.hpp"

#include <elf.h>

#include <cstring>

#include "backend/cuda/compiler/nvrtc.hpp"
#include "compile/source/text.hpp"
#include "jobs.hpp"

namespace {

namespace compile = gpukit::compile;
using namespace std::string_literals;
using compile::inspect;
using test::kernel_of;

const std::string source = R"(
  struct Large { char bytes[4000]; };
  __device__ int table[100000];
  __constant__ float factor = 2;
  __device__ __noinline__ float scaled(float x) { return x * factor; }
  extern "C" __global__ void plain(float a, float* x, char c) {
    __shared__ int tile[8192];
    tile[threadIdx.x] = table[c];
    __syncthreads();
    *x = scaled(a) + tile[c];
    printf("done");
  }
  static __global__ void large(int* x, Large l) { *x = l.bytes[*x]; }
  __global__ void none() {})";

std::string cubin() {
  return test::build(test::job_for(source, "sm_90")).bytes;
}

template <class T>
T get(const std::string& bytes, std::size_t offset) {
  T value;
  std::memcpy(&value, &bytes.at(offset), sizeof value);
  return value;
}

template <class T>
std::string with(std::string bytes, std::size_t offset, T value) {
  std::memcpy(&bytes.at(offset), &value, sizeof value);
  return bytes;
}

// Where the header of the first section of this type is, that has contents.
std::size_t section_at(const std::string& bytes, Elf64_Word type) {
  for (auto at = get<Elf64_Ehdr>(bytes, 0).e_shoff;; at += sizeof(Elf64_Shdr)) {
    const auto section = get<Elf64_Shdr>(bytes, at);
    if (section.sh_type == type && section.sh_size != 0) return at;
  }
}

std::string fatbin_of(const std::string& code, std::uint64_t flags = 0x11) {
  std::string head = with(std::string(80, '\0'), 0, std::uint64_t{0x0010'0001'ba55'ed50});
  head = with(with(head, 8, 64 + code.size()), 16, std::uint64_t{0x40'0101'0002});
  head = with(with(head, 24, code.size()), 32, static_cast<std::uint32_t>(code.size()));
  return with(with(head, 44, 90), 56, flags) + code;
}

}  // namespace

TEST_CASE("what the compiler emits is accepted") {
  const auto& known = gpukit::backend::cuda::nvrtc_facts().architectures;
  auto job =
      test::job_for(source, "sm_" + std::to_string(GENERATE_REF(known.front(), known.back())));
  job.flags = GENERATE(as<std::uint32_t>{}, 0, GPUKIT_COMPILE_DEBUG,
                       GPUKIT_COMPILE_LINE_INFO | GPUKIT_COMPILE_RELOCATABLE);
  job.kernel_names = {"large"};
  CAPTURE(job.target, job.flags);
  const auto image = inspect(test::build(job).bytes);
  CHECK(image.target == job.target);
  CHECK(image.kernels.size() == 3);
  std::vector<std::uint32_t> sizes;
  for (const char* name : {"plain", "large", "none"}) {
    for (const auto& parameter : kernel_of(image, name).parameters) sizes.push_back(parameter.size);
  }
  CHECK(sizes == std::vector<std::uint32_t>{4, 8, 1, 8, 4000});
  CHECK(compile::find_global(image.globals, "table") != nullptr);
  CHECK(compile::find_global(image.globals, "factor") != nullptr);
  CHECK(compile::find_global(image.globals, "tile") == nullptr);
}

TEST_CASE("a cubin or fatbin that is cut short is refused") {
  const std::string whole = GENERATE(cubin(), fatbin_of(cubin()));
  CHECK(inspect(whole).kernels.size() == 3);
  for (std::size_t missing = 1; missing <= whole.size(); missing += 1 + missing / 16) {
    CAPTURE(missing);
    CHECK_FAILS(inspect(whole.substr(0, whole.size() - missing)), GPUKIT_ERROR_INVALID_IMAGE);
  }
}

TEST_CASE("each offset and index in a cubin is checked") {
  const std::string good = cubin();
  const auto header = get<Elf64_Ehdr>(good, 0);
  const auto contents = [&](Elf64_Word type) {
    return get<Elf64_Shdr>(good, section_at(good, type)).sh_offset;
  };
  const std::size_t table = section_at(good, SHT_SYMTAB);
  const std::size_t symbol = contents(SHT_SYMTAB) + sizeof(Elf64_Sym);
  for (const std::size_t offset :
       {offsetof(Elf64_Ehdr, e_phoff), offsetof(Elf64_Ehdr, e_shoff), offsetof(Elf64_Ehdr, e_shnum),
        offsetof(Elf64_Ehdr, e_shstrndx), header.e_phoff + offsetof(Elf64_Phdr, p_filesz),
        table + offsetof(Elf64_Shdr, sh_name), table + offsetof(Elf64_Shdr, sh_offset),
        table + offsetof(Elf64_Shdr, sh_size), table + offsetof(Elf64_Shdr, sh_link),
        table + offsetof(Elf64_Shdr, sh_entsize), symbol + offsetof(Elf64_Sym, st_name),
        symbol + offsetof(Elf64_Sym, st_shndx), symbol + offsetof(Elf64_Sym, st_size),
        contents(SHT_RELA), contents(SHT_RELA) + 12, contents(SHT_LOPROC) + 2,
        contents(SHT_LOPROC) + 4}) {
    CAPTURE(offset);
    const auto bad = with(good, offset, std::uint16_t{0xfe00});
    CHECK_FAILS(inspect(bad), GPUKIT_ERROR_INVALID_IMAGE, "cubin", "damaged");
    CHECK_FAILS(inspect(fatbin_of(bad)), GPUKIT_ERROR_INVALID_IMAGE, "cubin", "damaged");
  }
}

TEST_CASE("compressed code in a fatbin is left to the driver") {
  const std::string packed = fatbin_of("packed..", 0x8011);
  CHECK(inspect(packed).target == "sm_90");
  CHECK(inspect(packed).kernels.empty());
  CHECK_FAILS(inspect(with(packed, 32, 9)), GPUKIT_ERROR_INVALID_IMAGE, "compressed code");
}

TEST_CASE("foreign bytes are refused") {
  CHECK_FAILS(inspect(""), GPUKIT_ERROR_INVALID_IMAGE, "empty");
  CHECK_FAILS(inspect(source), GPUKIT_ERROR_INVALID_IMAGE, "source must be compiled");
  CHECK_FAILS(inspect("\x89PNG\0\1\2"s), GPUKIT_ERROR_INVALID_IMAGE, "not PTX");
  CHECK_FAILS(inspect("\xed\x43\x4e\x7f"), GPUKIT_ERROR_INVALID_IMAGE, "LTO IR");
  CHECK_FAILS(inspect(test::read_file("/bin/sh")), GPUKIT_ERROR_INVALID_IMAGE, "not a cubin");
}

TEST_CASE("PTX tells only what is certain") {
  const std::string ptx = R"(// .entry comment()
    .version 8.4
    .target sm_80, debug
    .global .align 4 .u32 counter = 1;
    .extern .entry elsewhere(.param .u32 a);
    .visible .entry k(.param .u32 a, .param .f32 b, .param .u64 c, .param .u64 .ptr .global .align 16 d,
                      .param .b64 e, .param .align 2 .b8 f[2], .param .align 8 .b8 g[24])
    .maxntid 64, 1, 1 { { ld.global.u32 %r1, [counter]; } ret; })";
  const auto image = inspect("\xef\xbb\xbf" + ptx + '\0');
  CHECK(image.bytes == ptx);
  CHECK(compile::ptx_version(ptx) == "8.4");
  CHECK(image.target == "sm_80");
  CHECK(image.globals.size() == 1);
  REQUIRE(test::kernel_names(image) == "k");
  std::vector<std::pair<gpukit_parameter_kind, std::uint32_t>> found;
  for (const auto& each : image.kernels[0].parameters) found.emplace_back(each.kind, each.size);
  CHECK(found == decltype(found){{GPUKIT_PARAMETER_INTEGER, 4},
                                 {GPUKIT_PARAMETER_FLOAT, 4},
                                 {GPUKIT_PARAMETER_INTEGER_OR_POINTER, 8},
                                 {GPUKIT_PARAMETER_POINTER, 8},
                                 {GPUKIT_PARAMETER_UNKNOWN, 8},
                                 {GPUKIT_PARAMETER_UNKNOWN, 2},
                                 {GPUKIT_PARAMETER_STRUCT, 24}});
  CHECK_FAILS(inspect(ptx.substr(0, ptx.size() - 1)), GPUKIT_ERROR_INVALID_IMAGE, "truncated");
}

TEST_CASE("a mangled name tells only what is certain") {
  struct Row {
    const char* code;
    gpukit_parameter_kind kind;
    gpukit_type type;
  };
  for (const auto& [code, kind, type] :
       {Row{"m", GPUKIT_PARAMETER_INTEGER, GPUKIT_TYPE_U64},
        Row{"c", GPUKIT_PARAMETER_INTEGER, GPUKIT_TYPE_UNKNOWN},
        Row{"6__half", GPUKIT_PARAMETER_FLOAT, GPUKIT_TYPE_F16},
        Row{"PVKd", GPUKIT_PARAMETER_POINTER, GPUKIT_TYPE_F64},
        Row{"PPf", GPUKIT_PARAMETER_POINTER, GPUKIT_TYPE_UNKNOWN},
        Row{"P6float4", GPUKIT_PARAMETER_POINTER, GPUKIT_TYPE_UNKNOWN},
        Row{"6float2", GPUKIT_PARAMETER_STRUCT, GPUKIT_TYPE_UNKNOWN},
        Row{"4Mode", GPUKIT_PARAMETER_UNKNOWN, GPUKIT_TYPE_UNKNOWN},
        Row{"Rf", GPUKIT_PARAMETER_UNKNOWN, GPUKIT_TYPE_UNKNOWN},
        Row{"M1Si", GPUKIT_PARAMETER_UNKNOWN, GPUKIT_TYPE_UNKNOWN},
        Row{"PFvifE", GPUKIT_PARAMETER_UNKNOWN, GPUKIT_TYPE_UNKNOWN},
        Row{"4PairIiPfE", GPUKIT_PARAMETER_UNKNOWN, GPUKIT_TYPE_UNKNOWN}}) {
    CAPTURE(code);
    const auto kernel = compile::describe_kernel("_Z1k"s + code + 'i');
    REQUIRE(kernel.parameters.size() == 2);
    CHECK(kernel.parameters[0].kind == kind);
    CHECK(kernel.parameters[0].type == type);
  }
  CHECK(compile::describe_kernel("_Z1kIJEEviDpT_").parameters.size() == 1);
  CHECK(compile::describe_kernel("_ZN12_GLOBAL__N_11kEv").name == "k");
  CHECK(compile::describe_kernel("_Zbroken").name == "_Zbroken");
}

TEST_CASE("what compilers add to a name with internal linkage is left out") {
  namespace compile = gpukit::compile;
  const std::string relocatable = "__nv_static_23__0568db79_4_s_cu__Z1kPi_";
  const std::string inner = "_ZN32_INTERNAL_0568db79_4_s_cu__Z1kPi2ns5innerE";
  CHECK(compile::describe_global(inner).name == "ns::inner");
  CHECK(compile::describe_global("_ZN32_INTERNAL_0568db79_4_s_cu__Z1kPi5tunedE").name == "tuned");
  CHECK(compile::describe_global(relocatable + inner).name == "ns::inner");
  CHECK(compile::describe_global(relocatable + "table").name == "table");
  CHECK(compile::describe_kernel(relocatable + "_Z2skPi").name == "sk");
  CHECK(compile::describe_global("__nv_static_99_short").name == "__nv_static_99_short");
}

TEST_CASE("a kernel is found under any spelling, or the candidates are listed") {
  compile::Image image;
  for (const char* symbol : {"saxpy", "_ZN2ns5scaleIKjLj4EEEvPT_", "_Z3addPf", "_Z3addPKi"}) {
    image.kernels.push_back(compile::describe_kernel(symbol));
  }
  compile::distinguish_overloads(image.kernels);
  for (const auto& kernel : image.kernels) {
    CHECK(kernel_of(image, kernel.name).symbol == kernel.symbol);
    CHECK(kernel_of(image, kernel.symbol).symbol == kernel.symbol);
  }
  for (const char* name :
       {"ns::scale<const unsigned,4>", "&::ns::scale< std::uint32_t const, 4U >"}) {
    CHECK(kernel_of(image, name).symbol == image.kernels[1].symbol);
  }
  CHECK(kernel_of(image, "add(const int *)").symbol == "_Z3addPKi");
  CHECK_FAILS(kernel_of(image, "add"), GPUKIT_ERROR_INVALID_ARGUMENT, "ambiguous", "add(float*)");
  CHECK_FAILS(kernel_of(image, "saxp"), GPUKIT_ERROR_NOT_FOUND,
              "no kernel \"saxp\" in kernel.cu; it has: saxpy, ");
  CHECK_FAILS(kernel_of(image, "ns::scale<int, 4>"), GPUKIT_ERROR_NOT_FOUND, "kernel_names");
}

TEST_CASE("text is decoded from each encoding") {
  const std::string clean = "a\n\xc3\xa9\xf0\x9f\x99\x82";
  for (const std::string& saved :
       {clean + '\0', "\xef\xbb\xbf" + clean, "a\r" + clean.substr(2),
        "a\r\n" + clean.substr(2) + '\x1a',
        "\xff\xfe"
        "a\0\r\0\n\0\xe9\0\x3d\xd8\x42\xde"s,
        "\0a\0\n\0\xe9\xd8\x3d\xde\x42"s, "a\0\0\0\n\0\0\0\xe9\0\0\0\x42\xf6\x01\0"s,
        "\0\0\xfe\xff\0\0\0a\0\0\0\n\0\0\0\xe9\0\x01\xf6\x42"s}) {
    CHECK(compile::decode_text(saved, "a.cu") == clean);
  }
  CHECK(compile::decode_text("=\u00a0'\u00a0'", "a.cu") == "=  '\u00a0'");
  CHECK(compile::decode_text("// caf\xe9", "a.cu") == "// caf\xe9");
  CHECK_FAILS(compile::decode_text("\xff\xfe\x3d\xd8"s, "a.cu"), GPUKIT_ERROR_COMPILE, "a.cu",
              "UTF-16");
  CHECK_FAILS(compile::decode_text("ab\nc\0d"s, "a.cu"), GPUKIT_ERROR_COMPILE, "a.cu(2)",
              "zero byte");
}
