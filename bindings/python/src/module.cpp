// The module gpukit._core: handles, errors, and the callbacks that the library makes.
#include <unistd.h>

#include "python.hpp"

namespace gpukit::python {

PyTypeObject* handle_type = nullptr;

namespace {

Handle& as_handle(PyObject* self) {
  return *reinterpret_cast<Handle*>(self);
}

// Some destroys wait for work, which may wait for a callback that needs the GIL.
PyObject* close_handle(PyObject* self, PyObject* /*no argument*/) {
  const void* const handle = std::exchange(as_handle(self).arg.pointer, nullptr);
  if (const auto destroy = std::exchange(as_handle(self).destroy, nullptr))
    without_gil([&] { return destroy(handle); });
  return Py_NewRef(Py_None);
}

// Calls the object with `format`'s values, on any thread, and gives the status that it returns.
template <class... Values>
gpukit_status call_back(void* user_data, bool last, const char* format, Values... values) {
  auto* const callback = static_cast<PyObject*>(user_data);
  const PyGILState_STATE state = PyGILState_Ensure();
  PyObject* const result = PyObject_CallFunction(callback, format, values...);
  if (result == nullptr)
    PyErr_ExceptionMatches(PyExc_SystemExit) != 0 ? PyErr_Clear() : PyErr_WriteUnraisable(callback);
  const auto status = static_cast<gpukit_status>(
      result != nullptr && PyLong_Check(result) ? PyLong_AsLong(result) : 0);
  Py_XDECREF(result);
  if (last) Py_DECREF(callback);
  PyGILState_Release(state);
  return status;
}

void on_release(void* user_data) {
  call_back(user_data, true, nullptr);
}

void on_done(gpukit_status status, void* user_data) {
  call_back(user_data, true, "iy", status, status != GPUKIT_OK ? gpukit_last_error_message() : "");
}

gpukit_status on_work(void* user_data) {
  return call_back(user_data, false, nullptr);
}

PyObject* retain(PyObject* /*module*/, PyObject* object) {
  return PyLong_FromVoidPtr(Py_NewRef(object));
}

PyObject* release(PyObject* /*module*/, PyObject* address) {
  Py_XDECREF(static_cast<PyObject*>(PyLong_AsVoidPtr(address)));
  return Py_NewRef(Py_None);
}

PyObject* shut_down(PyObject* /*module*/, PyObject* /*no argument*/) {
  without_gil([] { return gpukit_shutdown(), GPUKIT_OK; });
  return Py_NewRef(Py_None);
}

void add_handles(PyObject* module) {
  static PyMemberDef members[] = {
      {"_kind", T_UINT, offsetof(Handle, arg.kind), 0, nullptr},
      {"_type", T_UINT, offsetof(Handle, arg.type), 0, nullptr},
      {"_handle", T_ULONGLONG, offsetof(Handle, arg.pointer), 0, nullptr},
      {"_value", T_ULONGLONG, offsetof(Handle, arg.value), 0, nullptr},
      {"_destroy", T_ULONGLONG, offsetof(Handle, destroy), 0, nullptr},
      {}};
  static PyMethodDef methods[] = {
      {"close", close_handle, METH_NOARGS, "Destroys it now. Work that was queued still runs."},
      {}};
  PyType_Slot slots[] = {{Py_tp_members, members},
                         {Py_tp_methods, methods},
                         {Py_tp_dealloc, reinterpret_cast<void*>(free_handle)},
                         {}};
  handle_type =
      add_type(module, {"gpukit._core.Handle", sizeof(Handle), 0, Py_TPFLAGS_BASETYPE, slots});

  const auto add_address = [&](const char* name, auto* function) {
    PyModule_AddObjectRef(module, name,
                          Ref{PyLong_FromVoidPtr(reinterpret_cast<void*>(function))}.get());
  };
  add_address("ON_RELEASE", on_release);
  add_address("ON_DONE", on_done);
  add_address("ON_WORK", on_work);
  PyModule_AddStringConstant(module, "VERSION", gpukit_version_string());
}

}  // namespace

[[gnu::noinline]] void raise(gpukit_status status, const std::string& message,
                             std::int64_t native_code) {
  const Ref errors{PyImport_ImportModule("gpukit.errors")};
  const Ref error{PyObject_CallMethod(errors.get(), "_raised", "iyL", status, message.c_str(),
                                      static_cast<long long>(native_code))};
  PyErr_SetObject(reinterpret_cast<PyObject*>(Py_TYPE(error.get())), error.get());
  throw Raised{};
}

// At exit Python ends a daemon thread here, by unwinding, which would drop references with no GIL.
void take_gil_back(PyThreadState* state) {
  try {
    PyEval_RestoreThread(state);
  } catch (...) {
    while (true) pause();
  }
}

void free_handle(PyObject* self) {
  Py_DECREF(close_handle(self, nullptr));
  PyTypeObject* const type = Py_TYPE(self);
  reinterpret_cast<freefunc>(PyType_GetSlot(type, Py_tp_free))(self);
  Py_DECREF(reinterpret_cast<PyObject*>(type));
}

PyTypeObject* add_type(PyObject* module, PyType_Spec spec, PyTypeObject* base) {
  auto* const type = reinterpret_cast<PyTypeObject*>(
      Ref{PyType_FromSpecWithBases(&spec, reinterpret_cast<PyObject*>(base))}.release());
  if (PyModule_AddType(module, type) != 0) throw Raised{};
  return type;
}

}  // namespace gpukit::python

PyMODINIT_FUNC
PyInit__core() {  // NOLINT(*-reserved-identifier, *-identifier-naming, cert-dcl*): Python names it
  using namespace gpukit::python;
  static PyMethodDef functions[] = {{"retain", retain, METH_O, nullptr},
                                    {"release", release, METH_O, nullptr},
                                    {"shutdown", shut_down, METH_NOARGS, nullptr},
                                    {}};
  static PyModuleDef definition{PyModuleDef_HEAD_INIT,
                                "gpukit._core",
                                nullptr,
                                -1,
                                functions,
                                nullptr,
                                nullptr,
                                nullptr,
                                nullptr};
  return entry([] {
    Ref module{PyModule_Create(&definition)};
    for (const auto add : {add_handles, add_arrays, add_calls, add_launches, add_shapes})
      add(module.get());
    return module;
  });
}
