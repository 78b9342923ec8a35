// What the parts of the extension share. Everything here needs the GIL, unless it says otherwise.
#pragma once

#include <Python.h>
#include <gpukit/gpukit.h>
#include <structmember.h>

#include <cstdint>
#include <string>
#include <utility>

namespace gpukit::python {

// Thrown once Python's exception is set.
struct Raised {};

// Owns one reference.
class Ref {
 public:
  Ref() = default;
  // Takes over the result of a call, and throws if that failed.
  explicit Ref(PyObject* result) : object_(result) {
    if (result == nullptr) throw Raised{};
  }
  Ref(const Ref&) = delete;
  Ref(Ref&& other) noexcept : object_(other.release()) {}
  Ref& operator=(const Ref&) = delete;
  Ref& operator=(Ref&& other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }
  ~Ref() { Py_XDECREF(object_); }

  static Ref to(PyObject* object) { return Ref{Py_NewRef(object)}; }

  [[nodiscard]] PyObject* get() const { return object_; }
  PyObject* release() { return std::exchange(object_, nullptr); }

 private:
  PyObject* object_ = nullptr;
};

// The name of an attribute.
class Name {
 public:
  explicit constexpr Name(const char* text) : text_(text) {}

  PyObject* get() const {
    if (object_ == nullptr) object_ = Ref{PyUnicode_InternFromString(text_)}.release();
    return object_;
  }
  Ref of(PyObject* object) const { return Ref{PyObject_GetAttr(object, get())}; }
  template <class... Objects>
  Ref call(PyObject* object, Objects*... arguments) const {
    return Ref{PyObject_CallMethodObjArgs(object, get(), arguments..., nullptr)};
  }

 private:
  const char* text_;
  mutable PyObject* object_ = nullptr;
};

// A status of GPUKIT_OK stands for a number that is out of range.
[[noreturn, gnu::cold]] void raise(gpukit_status status, const std::string& message,
                                   std::int64_t native_code = 0);

inline void check(gpukit_status status) {
  if (status != GPUKIT_OK)
    raise(status, gpukit_last_error_message(), gpukit_last_error_native_code());
}

inline std::uint64_t to_unsigned(PyObject* number) {
  const std::uint64_t value = PyLong_AsUnsignedLong(number);
  if (value == UINT64_MAX && PyErr_Occurred() != nullptr) throw Raised{};
  return value;
}

void take_gil_back(PyThreadState* state);

template <class Function>
gpukit_status without_gil(const Function& function) {
  PyThreadState* const state = PyEval_SaveThread();
  const gpukit_status status = function();
  take_gil_back(state);
  return status;
}

// The body of a function that Python calls.
template <class Body>
PyObject* entry(const Body& body) {
  try {
    return body().release();
  } catch (const Raised&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  }
}

// Owns a handle if it has `destroy`, and is that argument of a launch if `arg` has a kind.
struct Handle {
  PyObject head;
  gpukit_arg arg;
  gpukit_status (*destroy)(const void*);
};

struct Shape {
  PyObject head;
  gpukit_launch_config config;
};

extern PyTypeObject* handle_type;
extern PyTypeObject* shape_type;

PyTypeObject* add_type(PyObject* module, PyType_Spec spec, PyTypeObject* base = nullptr);
void free_handle(PyObject* self);

// One for each of the other files.
void add_arrays(PyObject* module);
void add_calls(PyObject* module);
void add_launches(PyObject* module);
void add_shapes(PyObject* module);

template <class Function>
PyCFunction as_method(Function* function) {
  return reinterpret_cast<PyCFunction>(reinterpret_cast<void (*)()>(function));
}

}  // namespace gpukit::python
