#include "arrays.hpp"

#include <array>
#include <memory>
#include <unordered_map>

#include "capi/dlpack_abi.hpp"

namespace gpukit::python {
namespace {

using dlpack::Tensor;
using Versioned = dlpack::Managed;

// The layouts of DLPack that only Python meets.
struct Legacy {
  Tensor tensor;
  void* manager;
  void (*deleter)(Legacy*);
};

struct ExchangeTable {
  std::uint32_t major;
  std::uint32_t minor;
  std::array<void*, 4> unused;
  int (*describe)(void* object, Tensor* tensor);
  int (*current_stream)(dlpack::DeviceType device_type, std::int32_t device, void** stream);
};

template <class Managed>
constexpr const char* capsule_name = "dltensor";
template <>
constexpr const char* capsule_name<Versioned> = "dltensor_versioned";

constexpr auto cuda_device = dlpack::DeviceType::cuda;

constinit Name ptr{"ptr"};

// Complex numbers are left out, since PyTorch may hold them conjugated.
gpukit_type plain_type(const Tensor& tensor) {
  if (tensor.lanes != 1) return GPUKIT_TYPE_UNKNOWN;
  switch (static_cast<int>(tensor.code) << 8 | tensor.bits) {
    case 0 << 8 | 8: return GPUKIT_TYPE_I8;
    case 0 << 8 | 16: return GPUKIT_TYPE_I16;
    case 0 << 8 | 32: return GPUKIT_TYPE_I32;
    case 0 << 8 | 64: return GPUKIT_TYPE_I64;
    case 1 << 8 | 8: return GPUKIT_TYPE_U8;
    case 1 << 8 | 16: return GPUKIT_TYPE_U16;
    case 1 << 8 | 32: return GPUKIT_TYPE_U32;
    case 1 << 8 | 64: return GPUKIT_TYPE_U64;
    case 2 << 8 | 16: return GPUKIT_TYPE_F16;
    case 2 << 8 | 32: return GPUKIT_TYPE_F32;
    case 2 << 8 | 64: return GPUKIT_TYPE_F64;
    case 4 << 8 | 16: return GPUKIT_TYPE_BF16;
    case 6 << 8 | 8: return GPUKIT_TYPE_BOOL;
    case 10 << 8 | 8: return GPUKIT_TYPE_F8_E4M3;
    case 12 << 8 | 8: return GPUKIT_TYPE_F8_E5M2;
    default: return GPUKIT_TYPE_UNKNOWN;
  }
}

std::optional<DeviceArray> through_table(const ExchangeTable& table, PyObject* object, int device) {
  Tensor tensor{};
  if (table.describe(object, &tensor) != 0) throw Raised{};
  // A tensor that only wraps others has no address.
  if (tensor.device.type != cuda_device || tensor.device.id != device || tensor.data == nullptr)
    return {};
  std::int64_t dense = 1;
  for (int axis = tensor.axis_count; tensor.strides != nullptr && axis-- > 0;
       dense *= tensor.shape[axis]) {
    if (tensor.shape[axis] != 1 && tensor.strides[axis] != dense) return {};
  }
  return DeviceArray{reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset,
                     plain_type(tensor), 0};
}

// Its __dlpack__ would take longer than the launch.
[[gnu::noinline]] std::optional<DeviceArray> of_cupy(PyObject* array, int device) {
  static constinit Name data{"data"};
  static constinit Name device_id{"device_id"};
  static constinit Name dense{"_c_contiguous"};
  static constinit Name dtype{"dtype"};
  static constinit Name num{"num"};
  // By NumPy's numbers.
  static constexpr std::array<gpukit_type, 24> types{GPUKIT_TYPE_BOOL,
                                                     GPUKIT_TYPE_I8,
                                                     GPUKIT_TYPE_U8,
                                                     GPUKIT_TYPE_I16,
                                                     GPUKIT_TYPE_U16,
                                                     GPUKIT_TYPE_I32,
                                                     GPUKIT_TYPE_U32,
                                                     GPUKIT_TYPE_I64,
                                                     GPUKIT_TYPE_U64,
                                                     GPUKIT_TYPE_I64,
                                                     GPUKIT_TYPE_U64,
                                                     GPUKIT_TYPE_F32,
                                                     GPUKIT_TYPE_F64,
                                                     0,
                                                     GPUKIT_TYPE_C64,
                                                     GPUKIT_TYPE_C128,
                                                     0,
                                                     0,
                                                     0,
                                                     0,
                                                     0,
                                                     0,
                                                     0,
                                                     GPUKIT_TYPE_F16};
  const Ref memory = data.of(array);
  const std::uint64_t number = to_unsigned(num.of(dtype.of(array).get()).get());
  const Ref its_device = device_id.of(memory.get());
  if (dense.of(array).get() != Py_True || number >= types.size() ||
      PyLong_AsLong(its_device.get()) != device)
    return {};
  return DeviceArray{to_unsigned(ptr.of(memory.get()).get()), types.at(number), 0};
}

// How the objects of one type are read. At most one is set.
struct Reader {
  const ExchangeTable* table = nullptr;
  PyObject* cupy_stream = nullptr;

  [[nodiscard]] std::uint64_t current_stream(int device) const {
    if (table == nullptr)
      return to_unsigned(ptr.of(Ref{PyObject_CallFunction(cupy_stream, "i", device)}.get()).get());
    void* stream = nullptr;
    if (table->current_stream(cuda_device, device, &stream) != 0) throw Raised{};
    return reinterpret_cast<std::uintptr_t>(stream);
  }
};

[[gnu::noinline]] const Reader& reader_of(PyTypeObject* type) {
  static auto& known = *new std::unordered_map<PyTypeObject*, Reader>;
  if (const auto found = known.find(type); found != known.end()) return found->second;
  const Ref arrays{PyImport_ImportModule("gpukit._arrays")};
  Ref way{PyObject_CallMethod(arrays.get(), "quick_reader", "O", type)};
  Reader reader;
  if (PyCapsule_IsValid(way.get(), "dlpack_exchange_api") != 0) {
    const auto* table =
        static_cast<ExchangeTable*>(PyCapsule_GetPointer(way.get(), "dlpack_exchange_api"));
    if (table->major == 1 && table->describe != nullptr) reader.table = table;
  } else if (PyCallable_Check(way.get()) != 0) {
    reader.cupy_stream = way.release();
  }
  Py_INCREF(reinterpret_cast<PyObject*>(type));  // so that no other gets its address
  return known[type] = reader;
}

Ref tuple_of(const std::int64_t* values, int count) {
  if (values == nullptr && count != 0) return Ref::to(Py_None);
  Ref items{PyTuple_New(count)};
  for (int i = 0; i < count; ++i)
    PyTuple_SetItem(items.get(), i, Ref{PyLong_FromLongLong(values[i])}.release());
  return items;
}

// (address, device, dtype, shape, strides, read-only). The capsule goes on owning the tensor.
PyObject* read_capsule(PyObject* /*module*/, PyObject* capsule) {
  return entry([&] {
    const bool versioned = PyCapsule_IsValid(capsule, capsule_name<Versioned>) != 0;
    void* const managed =
        PyCapsule_GetPointer(capsule, versioned ? capsule_name<Versioned> : capsule_name<Legacy>);
    if (managed == nullptr) throw Raised{};
    const auto* const header = static_cast<Versioned*>(managed);
    if (versioned && header->major != 1)
      raise(GPUKIT_ERROR_UNSUPPORTED,
            "the array is of DLPack " + std::to_string(header->major) + ", but gpukit reads 1");
    const Tensor& tensor = versioned ? header->tensor : static_cast<Legacy*>(managed)->tensor;
    const unsigned long long address =
        reinterpret_cast<std::uintptr_t>(tensor.data) + tensor.byte_offset;
    return Ref{
        Py_BuildValue("K(ii)(iii)OOO", address, static_cast<int>(tensor.device.type),
                      tensor.device.id, static_cast<int>(tensor.code), tensor.bits, tensor.lanes,
                      tuple_of(tensor.shape, tensor.axis_count).get(),
                      tuple_of(tensor.strides, tensor.axis_count).get(),
                      versioned && (header->flags & dlpack::read_only) != 0 ? Py_True : Py_False)};
  });
}

// A consumer renames the capsule when it takes the tensor over.
template <class Managed>
Ref capsule_of(Managed* managed) {
  PyObject* const capsule = PyCapsule_New(managed, capsule_name<Managed>, [](PyObject* self) {
    if (PyCapsule_IsValid(self, capsule_name<Managed>) == 0) return;
    auto* const unused = static_cast<Managed*>(PyCapsule_GetPointer(self, capsule_name<Managed>));
    unused->deleter(unused);
  });
  if (capsule == nullptr) managed->deleter(managed);
  return Ref{capsule};
}

// From the address of an exported tensor, whether the consumer knows versions, more flags, and
// a type of device in place of the library's, or 0.
PyObject* make_capsule(PyObject* /*module*/, PyObject* arguments) {
  unsigned long long address = 0;
  int versioned = 0;
  unsigned long long flags = 0;
  int place = 0;
  if (PyArg_ParseTuple(arguments, "KpKi", &address, &versioned, &flags, &place) == 0)
    return nullptr;
  return entry([&] {
    auto* const managed =
        reinterpret_cast<Versioned*>(address);  // NOLINT(performance-no-int-to-ptr)
    managed->flags |= flags;
    if (place != 0) managed->tensor.device = {static_cast<dlpack::DeviceType>(place), 0};
    if (versioned != 0) return capsule_of(managed);
    return capsule_of(new Legacy{managed->tensor, managed, [](Legacy* self) {
                                   auto* const inner = static_cast<Versioned*>(
                                       std::unique_ptr<Legacy> { self } -> manager);
                                   inner->deleter(inner);
                                 }});
  });
}

}  // namespace

[[gnu::hot]] std::optional<DeviceArray> QuickReader::describe(PyObject* object) {
  static constinit PyTypeObject* latest_type = nullptr;
  static constinit const Reader* latest_reader = nullptr;
  if (device_ < 0) return {};
  if (Py_TYPE(object) != latest_type) {
    latest_reader = &reader_of(Py_TYPE(object));
    latest_type = Py_TYPE(object);
  }
  const Reader& reader = *latest_reader;
  auto array = reader.table != nullptr         ? through_table(*reader.table, object, device_)
               : reader.cupy_stream != nullptr ? of_cupy(object, device_)
                                               : std::nullopt;
  if (!array) return {};
  if (std::exchange(library_, &reader) != &reader) stream_ = reader.current_stream(device_);
  array->stream = stream_;
  return array;
}

void add_arrays(PyObject* module) {
  static PyMethodDef functions[] = {{"read_capsule", read_capsule, METH_O, nullptr},
                                    {"make_capsule", make_capsule, METH_VARARGS, nullptr},
                                    {}};
  if (PyModule_AddFunctions(module, functions) != 0) throw Raised{};
}

}  // namespace gpukit::python
