// A call of a kernel: its arguments, its stream, and the arrays that must outlive it. Whatever is
// unusual goes to a method in Python.
#include <unistd.h>

#include <boost/container/small_vector.hpp>

#include "arguments.hpp"

namespace gpukit::python {
namespace {

// A handle with an attribute that each launch reads, and so is not kept in a dictionary.
struct Linked {
  Handle base;
  PyObject* link;
};

// The base of gpukit.Stream, linked to the list of arrays that its launches hold.
struct Queue {
  Linked base;
  std::uint64_t follows;  // the stream of another library that it is, or is ordered with for now
  char armed;             // whether a release of its arrays is on its way
  char is_legacy;         // CUDA's default stream, which cannot be captured
};

// The base of gpukit.Context, linked to where the latest launch went that named no stream.
struct ContextBase {
  Linked base;
  pid_t thread;          // of that launch
  std::uint64_t native;  // its arrays' stream
};

using Vectorcall = PyObject* (*)(PyObject*, PyObject* const*, std::size_t, PyObject*);

// The base of gpukit.Kernel, linked to its context.
struct Launcher {
  Linked base;
  Vectorcall vectorcall;
  std::vector<Parameter>* parameters;
  int device;
};

// Python 3.11 has both, and 3.12 added them to the stable ABI.
constexpr unsigned long has_vectorcall = 1UL << 11;
constexpr std::size_t vectorcall_count_mask = SIZE_MAX >> 1;

PyTypeObject* queue_type = nullptr;
PyTypeObject* context_type = nullptr;

// A `with` block, linked to its stream and the block around it. While none is alive in any thread
// or task, a launch need not look for its own.
PyTypeObject* scope_type = nullptr;
std::size_t scope_count = 0;

constinit Name stream_name{"stream"};

PyObject*& link_of(PyObject* object) {
  return reinterpret_cast<Linked*>(object)->link;
}

pid_t this_thread() {
  static thread_local const pid_t thread = gettid();
  return thread;
}

template <class T>
T handle_of(PyObject* object) {
  return static_cast<T>(
      const_cast<void*>(reinterpret_cast<Handle*>(object)->arg.pointer));  // NOLINT(*-const-cast)
}

Queue& as_queue(const Ref& stream) {
  return *reinterpret_cast<Queue*>(stream.get());
}

const std::vector<Parameter>& parameters_in(PyObject* self) {
  auto*& parameters = reinterpret_cast<Launcher*>(self)->parameters;
  if (parameters == nullptr)
    parameters = new std::vector{parameters_of(handle_of<gpukit_kernel>(self))};
  // Their text is the handle's.
  if (handle_of<gpukit_kernel>(self) == nullptr)
    raise(GPUKIT_ERROR_INVALID_HANDLE, "the kernel is closed");
  return *parameters;
}

const gpukit_launch_config& config_in(Objects given) {
  if (given.empty() || !Py_IS_TYPE(given[0], shape_type))
    raise(GPUKIT_ERROR_INVALID_ARGUMENT,
          "a launch begins with its shape: gpukit.threads(n), or gpukit.grid(...).block(...)");
  return reinterpret_cast<Shape*>(given[0])->config;
}

PyObject* context_of(PyObject* kernel) {
  PyObject* const context = link_of(kernel);
  if (context == nullptr || !PyObject_TypeCheck(context, context_type))
    raise(GPUKIT_ERROR_INVALID_HANDLE, "the kernel has no context");
  return context;
}

// That of the innermost `with`, which keeps it; or null.
PyObject* stream_in_scope() {
  static constinit PyObject* get_scope = nullptr;
  if (scope_count == 0) return nullptr;
  if (get_scope == nullptr) {
    const Ref streams{PyImport_ImportModule("gpukit.stream")};
    get_scope = Name{"get"}.of(Name{"scope"}.of(streams.get()).get()).release();
  }
  const Ref scope{PyObject_CallNoArgs(get_scope)};
  return Py_IS_TYPE(scope.get(), scope_type) ? PyTuple_GetItem(link_of(scope.get()), 0) : nullptr;
}

Ref implied_stream(PyObject* context, const Arguments& arguments) {
  static constinit Name follow{"_follow"};
  const std::uint64_t wanted =
      arguments.streams().empty() ? no_stream : arguments.streams()[0].native;
  const ContextBase& latest = *reinterpret_cast<ContextBase*>(context);
  if (latest.thread == this_thread() && latest.native == wanted && link_of(context) != nullptr &&
      handle_of<gpukit_stream>(link_of(context)) != nullptr)
    return Ref::to(link_of(context));
  return follow.call(context, Ref{PyLong_FromUnsignedLongLong(wanted)}.get());
}

PyObject* note_latest(PyObject* self, PyObject* given) {
  unsigned long long native = 0;
  PyObject* stream = nullptr;
  if (PyArg_ParseTuple(given, "KO!", &native, queue_type, &stream) == 0) return nullptr;
  reinterpret_cast<ContextBase*>(self)->thread = this_thread();
  reinterpret_cast<ContextBase*>(self)->native = native;
  Py_DecRef(std::exchange(link_of(self), Py_NewRef(stream)));
  return Py_NewRef(Py_None);
}

void keep_arrays(const Ref& stream, Objects arrays) {
  static constinit Name seal{"_seal"};
  static constinit Name keep_in_graph{"_keep_in_graph"};
  gpukit_bool capturing = 0;
  if (as_queue(stream).is_legacy == 0)
    check(gpukit_stream_is_capturing(handle_of<gpukit_stream>(stream.get()), &capturing));
  const Ref list = capturing != 0 ? Ref{PyList_New(0)} : Ref::to(link_of(stream.get()));
  for (PyObject* array : arrays) {
    if (PyList_Append(list.get(), array) != 0) throw Raised{};
  }
  if (capturing != 0) {
    keep_in_graph.call(stream.get(), list.get());
  } else if (as_queue(stream).armed == 0) {
    seal.call(stream.get());
  }
}

// `named` is the keyword's stream, or None.
[[gnu::hot, gnu::flatten, gnu::noinline]] Ref launch(PyObject* self, Objects given,
                                                     PyObject* named) {
  static constinit Name borrow{"borrow_stream"};
  static constinit Name join{"_join"};
  static constinit Name synchronize{"synchronize"};
  const gpukit_launch_config& config = config_in(given);
  Arguments arguments{self, reinterpret_cast<Launcher*>(self)->device};
  const auto args = arguments.convert_all(given.subspan(1), parameters_in(self));

  if (named == Py_None) named = stream_in_scope();
  const Ref stream = named == nullptr ? implied_stream(context_of(self), arguments)
                     : PyObject_TypeCheck(named, queue_type) ? Ref::to(named)
                                                             : borrow.call(context_of(self), named);
  std::vector<Ref> afterwards;
  for (const auto& [native, array] : arguments.streams()) {
    if (native != as_queue(stream).follows)
      afterwards.push_back(
          join.call(stream.get(), Ref{PyLong_FromUnsignedLongLong(native)}.get(), array));
  }

  auto* const kernel = handle_of<gpukit_kernel>(self);
  auto* const on = handle_of<gpukit_stream>(stream.get());
  check(without_gil([&] { return gpukit_launch(on, kernel, &config, args.data(), args.size()); }));

  if (!arguments.arrays().empty()) keep_arrays(stream, arguments.arrays());
  for (const Ref& step : afterwards) (void)Ref{PyObject_CallNoArgs(step.get())};
  return named == nullptr && arguments.on_host ? synchronize.call(stream.get()) : Ref::to(Py_None);
}

[[noreturn]] void refuse_keywords() {
  raise(GPUKIT_ERROR_INVALID_ARGUMENT, "a launch's only keyword is stream");
}

[[gnu::hot]] PyObject* vectorcall(PyObject* self, PyObject* const* given, std::size_t count,
                                  PyObject* keywords) {
  return entry([&] {
    count &= vectorcall_count_mask;
    if (keywords == nullptr || Py_SIZE(keywords) == 0) return launch(self, {given, count}, Py_None);
    if (Py_SIZE(keywords) != 1 ||
        PyObject_RichCompareBool(PyTuple_GetItem(keywords, 0), stream_name.get(), Py_EQ) != 1)
      refuse_keywords();
    return launch(self, {given, count}, given[count]);
  });
}

// Python 3.11 takes this way, since its subclasses inherit no vectorcall.
PyObject* call_with_tuple(PyObject* self, PyObject* given, PyObject* keywords) {
  return entry([&] {
    const bool has_keywords = keywords != nullptr && PyDict_Size(keywords) != 0;
    PyObject* const named = has_keywords ? PyDict_GetItem(keywords, stream_name.get()) : Py_None;
    if (has_keywords && (named == nullptr || PyDict_Size(keywords) != 1)) refuse_keywords();
    boost::container::small_vector<PyObject*, 16> items;
    for (Py_ssize_t i = 0; i < Py_SIZE(given); ++i) items.push_back(PyTuple_GetItem(given, i));
    return launch(self, {items.data(), items.size()}, named);
  });
}

// These take the stream or the node first. A node's arrays go as buffers, which its graph holds.
PyObject* launch_node(PyObject* self, PyObject* const* first, Py_ssize_t count) {
  return entry([&] {
    const Objects given{first + 1, first + count};
    const gpukit_launch_config& config = config_in(given);
    Arguments arguments{self, -1};
    const auto args = arguments.convert_all(given.subspan(1), parameters_in(self));
    gpukit_node node = nullptr;
    auto* const stream = handle_of<gpukit_stream>(*first);
    check(without_gil([&] {
      return gpukit_launch_node(stream, handle_of<gpukit_kernel>(self), &config, args.data(),
                                args.size(), &node);
    }));
    return Ref{PyLong_FromVoidPtr(node)};
  });
}

PyObject* update_node(PyObject* self, PyObject* const* first, Py_ssize_t count) {
  return entry([&] {
    const Objects given{first + 1, first + count};
    const gpukit_launch_config& config = config_in(given);
    Arguments arguments{self, -1};
    const auto args = arguments.convert_all(given.subspan(1), parameters_in(self));
    auto* const node = handle_of<gpukit_node>(*first);
    check(without_gil([&] { return gpukit_node_update(node, &config, args.data(), args.size()); }));
    return Ref::to(Py_None);
  });
}

PyObject* set_node_argument(PyObject* self, PyObject* given) {
  PyObject* node = nullptr;
  unsigned index = 0;
  PyObject* value = nullptr;
  if (PyArg_ParseTuple(given, "OIO", &node, &index, &value) == 0) return nullptr;
  return entry([&] {
    Arguments arguments{self, -1};
    const auto& parameters = parameters_in(self);
    gpukit_arg arg{};
    if (index < parameters.size()) arguments.convert(value, parameters[index], arg);
    check(without_gil(
        [&] { return gpukit_node_set_arg(handle_of<gpukit_node>(node), index, &arg); }));
    return Ref::to(Py_None);
  });
}

int visit_link(PyObject* self, visitproc visit, void* arg) {
  Py_VISIT(Py_TYPE(self));
  Py_VISIT(link_of(self));
  return 0;
}

int clear_link(PyObject* self) {
  Py_DecRef(std::exchange(link_of(self), nullptr));
  return 0;
}

void free_linked(PyObject* self) {
  PyObject_GC_UnTrack(self);
  clear_link(self);
  free_handle(self);
}

PyObject* new_scope(PyTypeObject* type, PyObject* arguments, PyObject* /*keywords*/) {
  PyObject* const self = PyType_GenericAlloc(type, 0);
  if (self == nullptr) return nullptr;
  link_of(self) = Py_NewRef(arguments);
  ++scope_count;
  return self;
}

void free_scope(PyObject* self) {
  --scope_count;
  free_linked(self);
}

PyObject* new_launcher(PyTypeObject* type, PyObject* /*arguments*/, PyObject* /*keywords*/) {
  PyObject* const self = PyType_GenericAlloc(type, 0);
  if (self != nullptr) reinterpret_cast<Launcher*>(self)->vectorcall = vectorcall;
  return self;
}

void free_launcher(PyObject* self) {
  delete reinterpret_cast<Launcher*>(self)->parameters;
  free_linked(self);
}

}  // namespace

void add_launches(PyObject* module) {
  PyType_Slot linked_slots[] = {{Py_tp_traverse, reinterpret_cast<void*>(visit_link)},
                                {Py_tp_clear, reinterpret_cast<void*>(clear_link)},
                                {Py_tp_dealloc, reinterpret_cast<void*>(free_linked)},
                                {}};
  constexpr auto base = Py_TPFLAGS_BASETYPE;
  PyTypeObject* const linked = add_type(
      module, {"gpukit._core.Linked", sizeof(Linked), 0, base | Py_TPFLAGS_HAVE_GC, linked_slots},
      handle_type);

  static PyMemberDef queue_members[] = {
      {"_held", T_OBJECT_EX, offsetof(Linked, link), 0, nullptr},
      {"_follows", T_ULONGLONG, offsetof(Queue, follows), 0, nullptr},
      {"_armed", T_BOOL, offsetof(Queue, armed), 0, nullptr},
      {"_is_legacy", T_BOOL, offsetof(Queue, is_legacy), 0, nullptr},
      {}};
  PyType_Slot queue_slots[] = {{Py_tp_members, queue_members}, {}};
  queue_type =
      add_type(module, {"gpukit._core.Queue", sizeof(Queue), 0, base, queue_slots}, linked);

  static PyMemberDef scope_members[] = {
      {"parts", T_OBJECT_EX, offsetof(Linked, link), READONLY, nullptr}, {}};
  PyType_Slot scope_slots[] = {{Py_tp_new, reinterpret_cast<void*>(new_scope)},
                               {Py_tp_members, scope_members},
                               {Py_tp_dealloc, reinterpret_cast<void*>(free_scope)},
                               {}};
  scope_type = add_type(module, {"gpukit._core.Scope", sizeof(Linked), 0, 0, scope_slots}, linked);

  static PyMethodDef context_methods[] = {{"_note_latest", note_latest, METH_VARARGS, nullptr}, {}};
  PyType_Slot context_slots[] = {{Py_tp_methods, context_methods}, {}};
  context_type = add_type(
      module, {"gpukit._core.ContextBase", sizeof(ContextBase), 0, base, context_slots}, linked);

  static PyMemberDef members[] = {
      {"context", T_OBJECT_EX, offsetof(Linked, link), 0, nullptr},
      {"_device", T_INT, offsetof(Launcher, device), 0, nullptr},
      {"__vectorcalloffset__", T_PYSSIZET, offsetof(Launcher, vectorcall), READONLY, nullptr},
      {}};
  static PyMethodDef methods[] = {{"_launch_node", as_method(launch_node), METH_FASTCALL, nullptr},
                                  {"_update_node", as_method(update_node), METH_FASTCALL, nullptr},
                                  {"_set_node_argument", set_node_argument, METH_VARARGS, nullptr},
                                  {}};
  PyType_Slot slots[] = {{Py_tp_new, reinterpret_cast<void*>(new_launcher)},
                         {Py_tp_call, reinterpret_cast<void*>(call_with_tuple)},
                         {Py_tp_members, members},
                         {Py_tp_methods, methods},
                         {Py_tp_dealloc, reinterpret_cast<void*>(free_launcher)},
                         {}};
  add_type(module, {"gpukit._core.Launcher", sizeof(Launcher), 0, base | has_vectorcall, slots},
           linked);
}

}  // namespace gpukit::python
