#include "backend/opencl/program.hpp"

#include <algorithm>
#include <charconv>

#include "compile/entry.hpp"
#include "compile/inspect.hpp"

namespace gpukit::backend::opencl {
namespace {

constexpr std::string_view image_magic = "gpukit opencl image\n";

struct Scalar {
  std::string_view name;
  gpukit_type type;
  std::uint32_t size;
  gpukit_parameter_kind kind = GPUKIT_PARAMETER_INTEGER;
};

constexpr std::array scalars{
    Scalar{"char", GPUKIT_TYPE_I8, 1},
    Scalar{"uchar", GPUKIT_TYPE_U8, 1},
    Scalar{"short", GPUKIT_TYPE_I16, 2},
    Scalar{"ushort", GPUKIT_TYPE_U16, 2},
    Scalar{"int", GPUKIT_TYPE_I32, 4},
    Scalar{"uint", GPUKIT_TYPE_U32, 4},
    Scalar{"long", GPUKIT_TYPE_I64, 8},
    Scalar{"ulong", GPUKIT_TYPE_U64, 8},
    Scalar{"half", GPUKIT_TYPE_F16, 2, GPUKIT_PARAMETER_FLOAT},
    Scalar{"float", GPUKIT_TYPE_F32, 4, GPUKIT_PARAMETER_FLOAT},
    Scalar{"double", GPUKIT_TYPE_F64, 8, GPUKIT_PARAMETER_FLOAT},
};

const Scalar* find_scalar(std::string name) {
  if (name.starts_with("unsigned ")) name.replace(0, name.find(' ') + 1, "u");
  const auto* const found = std::ranges::find(scalars, name, &Scalar::name);
  return found != scalars.end() ? found : nullptr;
}

// Of a type such as "float4"; otherwise 0.
std::uint32_t vector_size(const std::string& name) {
  const std::size_t digits = name.find_last_not_of("0123456789") + 1;
  const Scalar* element = find_scalar(name.substr(0, digits));
  std::uint32_t lanes = 0;
  std::from_chars(name.data() + digits, name.data() + name.size(), lanes);
  if (lanes == 3) lanes = 4;
  const bool built_in =
      element != nullptr && (lanes == 2 || lanes == 4 || lanes == 8 || lanes == 16);
  return built_in ? lanes * element->size : 0;
}

compile::Parameter describe_parameter(cl_kernel kernel, cl_uint index) {
  const auto get = cl().GetKernelArgInfo;
  const auto space =
      query<cl_kernel_arg_address_qualifier>(get, kernel, index, CL_KERNEL_ARG_ADDRESS_QUALIFIER);
  const std::string name = query_text(get, kernel, index, CL_KERNEL_ARG_TYPE_NAME);
  if (space == 0 || name.empty()) return {};
  if (space == CL_KERNEL_ARG_ADDRESS_PRIVATE) {
    if (const Scalar* scalar = find_scalar(name)) {
      return {scalar->kind, scalar->type, scalar->size, name};
    }
    // The name of a typedef says nothing of its size.
    return {GPUKIT_PARAMETER_STRUCT, GPUKIT_TYPE_UNKNOWN, vector_size(name), name};
  }
  const Scalar* element = find_scalar(name.substr(0, name.find_last_not_of("* ") + 1));
  return {space == CL_KERNEL_ARG_ADDRESS_LOCAL ? GPUKIT_PARAMETER_SHARED : GPUKIT_PARAMETER_POINTER,
          element != nullptr ? element->type : gpukit_type{GPUKIT_TYPE_UNKNOWN}, 8, name};
}

// Other vendors' binaries are ELF too, and those of NVIDIA's OpenCL are a dialect of PTX.
bool is_cuda_image(std::string_view bytes) {
  constexpr std::size_t machine_at = 18;
  constexpr char cuda_machine = '\xbe';
  switch (compile::guess_format(bytes)) {
    case GPUKIT_FORMAT_DEFAULT: return false;
    case GPUKIT_FORMAT_PTX: return bytes.find("texmode_independent") == std::string_view::npos;
    case GPUKIT_FORMAT_CUBIN: return bytes.size() > machine_at && bytes[machine_at] == cuda_machine;
    default: return !bytes.starts_with("BC");  // LLVM bitcode, which SPIR is
  }
}

}  // namespace

Built build_program(const ProgramRef& program, const ClDevice& device, const std::string& options) {
  const cl_int code =
      cl().BuildProgram(program.get(), 1, &device.id, options.c_str(), nullptr, nullptr);
  // A driver's compiler registers exit handlers when it first runs.
  static std::once_flag first_build;
  std::call_once(first_build, support::shut_down_first_at_exit);
  return {code,
          query_text(cl().GetProgramBuildInfo, program.get(), device.id, CL_PROGRAM_BUILD_LOG)};
}

KernelRef create_kernel(const ProgramRef& program, const std::string& name) {
  return KernelRef{create("create a kernel", cl().CreateKernel, program.get(), name.c_str())};
}

std::vector<compile::Kernel> list_kernels(const ProgramRef& program) {
  const std::string names = query_text(cl().GetProgramInfo, program.get(), CL_PROGRAM_KERNEL_NAMES);
  std::vector<compile::Kernel> kernels;
  for (std::size_t start = 0, end = 0; start < names.size(); start = end + 1) {
    end = std::min(names.find(';', start), names.size());
    compile::Kernel& described = kernels.emplace_back();
    described.name = described.symbol = names.substr(start, end - start);
    const KernelRef kernel = create_kernel(program, described.name);
    const auto count = query<cl_uint>(cl().GetKernelInfo, kernel.get(), CL_KERNEL_NUM_ARGS);
    for (cl_uint i = 0; i < count; ++i) {
      described.parameters.push_back(describe_parameter(kernel.get(), i));
    }
  }
  return kernels;
}

compile::Image pack(compile::Image image) {
  compile::Entry entry;
  entry.image = std::move(image);
  entry.image.format = GPUKIT_FORMAT_OPENCL;
  entry.image.bytes = std::string{image_magic} + compile::encode_entry(entry);
  return std::move(entry.image);
}

compile::Image unpack(std::string_view bytes) {
  if (bytes.starts_with(image_magic)) {
    if (auto entry = compile::decode_entry(bytes.substr(image_magic.size()))) {
      return std::move(entry->image);
    }
  }
  if (bytes.empty() || bytes.starts_with("gpukit ")) {
    support::fail(GPUKIT_ERROR_INVALID_IMAGE,
                  "the image of {} is truncated, damaged, for another backend or from another "
                  "version of gpukit; compile its source again",
                  support::format_bytes(bytes.size()));
  }
  if (is_cuda_image(bytes)) {
    support::fail(GPUKIT_ERROR_UNSUPPORTED,
                  "an OpenCL device cannot run an image for CUDA; compile OpenCL C for it instead");
  }
  compile::Image image;
  image.format = GPUKIT_FORMAT_OPENCL;
  image.bytes = bytes;
  return image;
}

}  // namespace gpukit::backend::opencl
