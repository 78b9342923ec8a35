// Every function of the C API, called without the GIL. Its inputs come in order, with a dict for a
// struct and a list for an array. Its outputs are the result, and a failure is an exception.
#include <algorithm>
#include <limits>
#include <memory>
#include <tuple>
#include <vector>

#include "python.hpp"

namespace gpukit::python {
namespace {

// NOLINTBEGIN(*-macro-usage, *-macro-parentheses, *-duplicate-include)
#define FIELD(name) visit(#name, object.name);
#define STRUCT(Type, list)                                              \
  [[maybe_unused]] void visit_fields(Type& object, const auto& visit) { \
    (void)object, (void)visit;                                          \
    list                                                                \
  }
#define FUNCTION(name)
#define CONSTANT(name)
#include "api.inc"
#undef STRUCT
#undef FUNCTION
#undef CONSTANT

template <class T>
concept Complete = requires { sizeof(T); };

// A handle, a callback or memory: all cross as numbers.
template <class T>
concept Opaque = std::is_pointer_v<T> && (!std::is_object_v<std::remove_pointer_t<T>> ||
                                          !Complete<std::remove_pointer_t<T>>);

template <class T>
concept Output = std::is_pointer_v<T> && !Opaque<T> && !std::is_const_v<std::remove_pointer_t<T>>;

// What the converted arguments point to.
using Storage = std::vector<std::shared_ptr<void>>;

template <class T>
T blank() {
  T value{};
  if constexpr (requires { value.struct_size; }) value.struct_size = sizeof value;
  return value;
}

void* to_pointer(PyObject* object) {
  if (object == Py_None) return nullptr;
  if (PyBytes_Check(object)) return PyBytes_AsString(object);
  if (PyObject_TypeCheck(object, handle_type))
    return const_cast<void*>(
        reinterpret_cast<Handle*>(object)->arg.pointer);  // NOLINT(*-const-cast)
  if (!PyLong_Check(object)) {
    PyErr_Format(PyExc_TypeError, "%R is no object of gpukit", object);
    throw Raised{};
  }
  return reinterpret_cast<void*>(to_unsigned(object));  // NOLINT(performance-no-int-to-ptr)
}

const char* to_text(PyObject* object) {
  if (object == Py_None) return nullptr;
  const char* text = nullptr;
  if (PyArg_Parse(object, PyBytes_Check(object) ? "S" : "s", &text) == 0) throw Raised{};
  return PyBytes_Check(object) ? PyBytes_AsString(object) : text;
}

template <class T>
T to_integer(PyObject* object) {
  const Ref index{PyNumber_Index(object)};
  const auto value = static_cast<T>(PyLong_AsUnsignedLongLongMask(index.get()));
  const Ref back{std::is_signed_v<T> ? PyLong_FromLongLong(value)
                                     : PyLong_FromUnsignedLongLong(value)};
  if (PyObject_RichCompareBool(index.get(), back.get(), Py_EQ) == 1) return value;
  raise(GPUKIT_OK, std::string{to_text(Ref{PyObject_Str(index.get())}.get())} +
                       " is out of range: it must be from " +
                       std::to_string(std::numeric_limits<T>::min()) + " to " +
                       std::to_string(std::numeric_limits<T>::max()));
}

template <class T>
void convert(PyObject* object, T& value, Storage& storage);

template <class T>
void convert_list(PyObject* list, T* values, std::size_t count, Storage& storage) {
  for (Py_ssize_t i = 0; i < PyList_Size(list) && static_cast<std::size_t>(i) < count; ++i)
    convert(PyList_GetItem(list, i), values[i], storage);
  if (PyErr_Occurred() != nullptr) throw Raised{};
}

template <class T>
void convert(PyObject* object, T& value, Storage& storage) {
  if constexpr (std::is_integral_v<T>) {
    value = to_integer<T>(object);
  } else if constexpr (std::is_same_v<T, const char*>) {
    value = to_text(object);
  } else if constexpr (Opaque<T>) {
    value = reinterpret_cast<T>(to_pointer(object));
  } else if constexpr (std::is_same_v<std::remove_extent_t<T>, char>) {
    if (PyBytes_Size(object) != sizeof value)
      raise(GPUKIT_ERROR_INVALID_ARGUMENT, "expected " + std::to_string(sizeof value) + " bytes");
    std::copy_n(PyBytes_AsString(object), sizeof value, value);
  } else if constexpr (std::is_array_v<T>) {
    convert_list(object, value, std::extent_v<T>, storage);
  } else if constexpr (std::is_pointer_v<T>) {
    using Item = std::remove_const_t<std::remove_pointer_t<T>>;
    if (object == Py_None) return;
    const auto items =
        std::make_shared<std::vector<Item>>(PyList_Check(object) ? PyList_Size(object) : 1);
    storage.push_back(items);
    value = items->data();
    PyList_Check(object) ? convert_list(object, items->data(), items->size(), storage)
                         : convert(object, items->front(), storage);
  } else {
    value = blank<T>();
    visit_fields(value, [&](const char* name, auto& field) {
      if (PyObject* const given = PyDict_GetItemString(object, name))
        convert(given, field, storage);
    });
  }
}

template <class T>
Ref to_python(T& value) {
  if constexpr (std::is_floating_point_v<T>) {
    return Ref{PyFloat_FromDouble(value)};
  } else if constexpr (std::is_integral_v<T>) {
    return Ref{std::is_signed_v<T> ? PyLong_FromLongLong(value)
                                   : PyLong_FromUnsignedLongLong(value)};
  } else if constexpr (std::is_same_v<T, const char*>) {
    return Ref{PyUnicode_DecodeFSDefault(value != nullptr ? value : "")};
  } else if constexpr (std::is_pointer_v<T>) {
    return Ref{PyLong_FromUnsignedLongLong(reinterpret_cast<std::uintptr_t>(value))};
  } else if constexpr (std::is_same_v<std::remove_extent_t<T>, char>) {
    return Ref{PyBytes_FromStringAndSize(value, sizeof value)};
  } else if constexpr (std::is_array_v<T>) {
    Ref items{PyTuple_New(std::extent_v<T>)};
    for (Py_ssize_t i = 0; auto& item : value)
      PyTuple_SetItem(items.get(), i++, to_python(item).release());
    return items;
  } else {
    Ref fields{PyDict_New()};
    visit_fields(value, [&](const char* name, auto& field) {
      if (PyDict_SetItemString(fields.get(), name, to_python(field).get()) != 0) throw Raised{};
    });
    return fields;
  }
}

// One parameter of a call.
template <class T>
struct Slot {
  Slot(PyObject* const*& given, Storage& storage) { convert(*given++, value, storage); }
  T get() { return value; }
  void add_result(PyObject* /*results*/) {}

  T value{};
};

template <Output T>
struct Slot<T> {
  Slot(PyObject* const*& /*given*/, Storage& /*storage*/) {}
  T get() { return &value; }
  void add_result(PyObject* results) {
    if (PyList_Append(results, to_python(value).get()) != 0) throw Raised{};
  }

  std::remove_pointer_t<T> value = blank<std::remove_pointer_t<T>>();
};

// None for no output, and a list for several.
Ref result_of(Ref outputs) {
  const Py_ssize_t count = PyList_Size(outputs.get());
  return count > 1 ? std::move(outputs)
                   : Ref::to(count == 1 ? PyList_GetItem(outputs.get(), 0) : Py_None);
}

template <class... Parameters>
[[gnu::noinline]] PyObject* call(gpukit_status (*function)(Parameters...),
                                 [[maybe_unused]] PyObject* const* given, Py_ssize_t count) {
  if (count != (0 + ... + !Output<Parameters>))
    return PyErr_Format(PyExc_TypeError, "wrong number of arguments");
  return entry([&] {
    Storage storage;
    std::tuple slots{Slot<Parameters>{given, storage}...};
    return std::apply(
        [&](auto&... slot) {
          check(without_gil([&] { return function(slot.get()...); }));
          Ref outputs{PyList_New(0)};
          (slot.add_result(outputs.get()), ...);
          return result_of(std::move(outputs));
        },
        slots);
  });
}

template <auto function>
PyObject* call(PyObject* /*module*/, PyObject* const* given, Py_ssize_t count) {
  return call(function, given, count);
}

template <auto function>
void add_function(PyObject* module, const char* name) {
  static PyMethodDef definition[] = {{name, as_method(&call<function>), METH_FASTCALL, nullptr},
                                     {}};
  if (PyModule_AddFunctions(module, definition) != 0) throw Raised{};
  if (!std::string_view{name}.ends_with("_destroy")) return;
  const Ref address{PyLong_FromVoidPtr(reinterpret_cast<void*>(function))};
  PyModule_AddObjectRef(module, (std::string{name} + "_address").c_str(), address.get());
}

}  // namespace

void add_calls(PyObject* module) {
#define STRUCT(Type, list)
#define FUNCTION(name) add_function<&gpukit_##name>(module, #name);
#define CONSTANT(name) PyModule_AddIntConstant(module, #name, GPUKIT_##name);
#include "api.inc"
#undef STRUCT
#undef FIELD
#undef FUNCTION
#undef CONSTANT
}
// NOLINTEND(*-macro-usage, *-macro-parentheses, *-duplicate-include)

}  // namespace gpukit::python
