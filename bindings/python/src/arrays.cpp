#include "arrays.hpp"

#include <array>
#include <memory>
#include <unordered_map>

#include "capi/dlpack_abi.hpp"

namespace gpukit::python {

using dlpack::Tensor;

// DLPack's table of functions for C.
struct ExchangeTable {
  std::uint32_t major;
  std::uint32_t minor;
  std::array<void*, 4> unused;
  int (*describe)(void* object, Tensor* tensor);
  int (*current_stream)(dlpack::DeviceType device_type, std::int32_t device, void** stream);
};

namespace {

using Versioned = dlpack::Managed;

// The layouts of DLPack that only Python meets.
struct Legacy {
  Tensor tensor;
  void* manager;
  void (*deleter)(Legacy*);
};

template <class Managed>
constexpr const char* capsule_name = "dltensor";
template <>
constexpr const char* capsule_name<Versioned> = "dltensor_versioned";

constexpr auto cuda_device = dlpack::DeviceType::cuda;

constinit Name ptr{"ptr"};

// By DLPack's code, and bytes. Complex numbers are left out, since PyTorch may hold them
// conjugated.
constexpr auto plain_types = [] {
  std::array<std::array<std::uint8_t, 9>, 13> all{};
  for (unsigned i = 0; i < 4; ++i) {
    all[0][1U << i] = static_cast<std::uint8_t>(GPUKIT_TYPE_I8 + 2 * i);
    all[1][1U << i] = static_cast<std::uint8_t>(GPUKIT_TYPE_U8 + 2 * i);
  }
  all[2][2] = GPUKIT_TYPE_F16;
  all[2][4] = GPUKIT_TYPE_F32;
  all[2][8] = GPUKIT_TYPE_F64;
  all[4][2] = GPUKIT_TYPE_BF16;
  all[6][1] = GPUKIT_TYPE_BOOL;
  all[10][1] = GPUKIT_TYPE_F8_E4M3;
  all[12][1] = GPUKIT_TYPE_F8_E5M2;
  return all;
}();

gpukit_type plain_type(const Tensor& tensor) {
  const auto code = static_cast<std::size_t>(tensor.code);
  const bool listed =
      tensor.lanes == 1 && code < plain_types.size() && tensor.bits % 8 == 0 && tensor.bits <= 64;
  return listed ? plain_types[code][tensor.bits / 8] : gpukit_type{GPUKIT_TYPE_UNKNOWN};
}

DeviceArray through_table(const ExchangeTable& table, PyObject* object, int device) {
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
                     plain_type(tensor)};
}

// Its __dlpack__ would take longer than the launch.
[[gnu::noinline]] DeviceArray of_cupy(PyObject* array, int device) {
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
  return DeviceArray{to_unsigned(ptr.of(memory.get()).get()), types.at(number)};
}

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

const Reader& Reader::of(PyTypeObject* type) {
  static constinit PyTypeObject* latest_type = nullptr;
  static constinit const Reader* latest = nullptr;
  if (type != latest_type) [[unlikely]] {
    latest = &reader_of(type);
    latest_type = type;
  }
  return *latest;
}

DeviceArray Reader::describe(PyObject* object, int device) const {
  if (table != nullptr) return through_table(*table, object, device);
  return cupy_stream != nullptr ? of_cupy(object, device) : DeviceArray{};
}

std::uint64_t Reader::current_stream(int device) const {
  if (table == nullptr) [[unlikely]]
    return to_unsigned(ptr.of(Ref{PyObject_CallFunction(cupy_stream, "i", device)}.get()).get());
  void* stream = nullptr;
  if (table->current_stream(cuda_device, device, &stream) != 0) throw Raised{};
  return reinterpret_cast<std::uintptr_t>(stream);
}

void add_arrays(PyObject* module) {
  static PyMethodDef functions[] = {{"read_capsule", read_capsule, METH_O, nullptr},
                                    {"make_capsule", make_capsule, METH_VARARGS, nullptr},
                                    {}};
  if (PyModule_AddFunctions(module, functions) != 0) throw Raised{};
}

}  // namespace gpukit::python
