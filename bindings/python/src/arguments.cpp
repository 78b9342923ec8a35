#include "arguments.hpp"

#include <gpukit/floats.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace gpukit::python {
namespace {

// Of which only the size is known. It takes a number as it is.
bool is_vague(const gpukit_parameter_info& info) {
  return info.kind == GPUKIT_PARAMETER_UNKNOWN &&
         (info.size == 1 || info.size == 2 || info.size == 4 || info.size == 8);
}

// Where the sign is not known, either will do.
void find_integer_range(Parameter& parameter) {
  const gpukit_parameter_info& info = parameter.info;
  const bool is_integer =
      info.kind == GPUKIT_PARAMETER_INTEGER || info.kind == GPUKIT_PARAMETER_INTEGER_OR_POINTER;
  if (!(is_integer && info.size - 1 < 8) && !is_vague(info)) return;
  const unsigned spare = 64 - 8 * info.size;
  const bool is_signed = info.type != GPUKIT_TYPE_UNKNOWN && info.type % 2 == 0;
  parameter.integer_type = static_cast<gpukit_type>(GPUKIT_TYPE_U8 + 2 * __builtin_ctz(info.size));
  parameter.bits = UINT64_MAX >> spare;
  parameter.most = info.type == GPUKIT_TYPE_BOOL ? 1 : parameter.bits >> (is_signed ? 1 : 0);
  parameter.least = info.type % 2 == 0 ? INT64_MIN >> spare : 0;
}

void find_elements(Parameter& parameter) {
  const gpukit_parameter_info& info = parameter.info;
  if (info.kind != GPUKIT_PARAMETER_POINTER || info.pointer_depth > 1) return;
  const bool integers = info.element >= GPUKIT_TYPE_I8 && info.element <= GPUKIT_TYPE_U64;
  parameter.elements = info.element == GPUKIT_TYPE_UNKNOWN
                           ? ~(1U << GPUKIT_TYPE_UNKNOWN)
                           : 1U << info.element | 1U << (info.element ^ (integers ? 1 : 0));
  // A pointer to vectors has no type of its own, and needs their alignment.
  if (info.element != GPUKIT_TYPE_UNKNOWN && info.type == GPUKIT_TYPE_UNKNOWN)
    parameter.low_bits = 15;
}

std::vector<Parameter> list_fields(gpukit_kernel kernel, std::vector<std::uint32_t> path,
                                   std::uint32_t count, const auto& label) {
  std::vector<Parameter> all;
  for (path.push_back(0); path.back() < count; ++path.back()) {
    Parameter& one = all.emplace_back();
    one.info.struct_size = sizeof one.info;
    check(gpukit_kernel_get_field_info(kernel, path.data(), path.size(), &one.info));
    one.label = label(path);
    find_integer_range(one);
    find_elements(one);
    one.fields =
        list_fields(kernel, path, one.info.is_array != 0 ? 1 : one.info.field_count, label);
  }
  return all;
}

[[noreturn, gnu::cold, gnu::noinline]] void refuse(gpukit_status status, PyObject* object,
                                                   const Parameter& parameter,
                                                   const char* problem) {
  const char* const type = *parameter.info.type_name != 0 ? parameter.info.type_name : "its type";
  const Ref message{
      PyUnicode_FromFormat("%s is %.40R, %s %s", parameter.label.c_str(), object, problem, type)};
  raise(status, PyUnicode_AsUTF8AndSize(message.get(), nullptr));
}

// The bits, and the number that they stand for.
[[gnu::noinline]] std::pair<std::uint32_t, float> to_16_bits(double value, gpukit_type type) {
  if (type == GPUKIT_TYPE_BF16) return {BFloat16{value}.bits(), BFloat16{value}};
  return {Half{value}.bits(), Half{value}};
}

gpukit_arg to_float(PyObject* object, const Parameter& parameter) {
  const double value = PyFloat_AsDouble(object);
  if (value == -1 && PyErr_Occurred() != nullptr) throw Raised{};
  const gpukit_parameter_info& info = parameter.info;
  if (info.size == 8)
    return gpukit_arg_scalar(GPUKIT_TYPE_F64, std::bit_cast<std::uint64_t>(value));
  const auto single = static_cast<float>(value);
  const auto [bits, rounded] = info.size == 4
                                   ? std::pair{std::bit_cast<std::uint32_t>(single), single}
                                   : to_16_bits(value, info.type);
  if (std::isinf(rounded) && !std::isinf(value))
    refuse(GPUKIT_OK, object, parameter, "which is out of the range of");
  const gpukit_type narrow = info.type == GPUKIT_TYPE_BF16 ? GPUKIT_TYPE_BF16 : GPUKIT_TYPE_F16;
  return gpukit_arg_scalar(info.size == 4 ? gpukit_type{GPUKIT_TYPE_F32} : narrow, bits);
}

gpukit_arg to_integer(PyObject* object, const Parameter& parameter) {
  int overflow = 0;
  const long long value = PyLong_AsLongLongAndOverflow(object, &overflow);
  const std::uint64_t bits =
      overflow > 0 ? PyLong_AsUnsignedLongLong(object) : static_cast<std::uint64_t>(value);
  const bool fits = overflow == 0
                        ? value >= parameter.least && (value < 0 || bits <= parameter.most)
                        : overflow > 0 && PyErr_Occurred() == nullptr && bits <= parameter.most;
  if (!fits) {
    PyErr_Clear();
    refuse(GPUKIT_OK, object, parameter, "which is out of the range of");
  }
  return gpukit_arg_scalar(parameter.integer_type, bits & parameter.bits);
}

gpukit_arg to_number(PyObject* object, bool is_integer, const Parameter& parameter) {
  const gpukit_parameter_info& info = parameter.info;
  if (is_integer && parameter.integer_type != GPUKIT_TYPE_UNKNOWN)
    return to_integer(object, parameter);
  if (info.kind == GPUKIT_PARAMETER_FLOAT || (is_vague(info) && info.size >= 4))
    return to_float(object, parameter);
  if (info.size == 0)
    refuse(GPUKIT_ERROR_INVALID_ARGUMENT, object, parameter,
           "but gpukit cannot tell what that field is; give a NumPy scalar of");
  refuse(GPUKIT_ERROR_INVALID_ARGUMENT, object, parameter, "but the kernel takes");
}

// The library takes a buffer of no type for any pointer.
gpukit_arg to_handle(PyObject* object, const Parameter& parameter) {
  const gpukit_arg& arg = reinterpret_cast<Handle*>(object)->arg;
  if (arg.type == GPUKIT_TYPE_UNKNOWN && arg.kind == GPUKIT_ARG_STRICT_BUFFER &&
      parameter.info.pointer_depth == 1 && parameter.info.element > GPUKIT_TYPE_U8 &&
      parameter.info.element != GPUKIT_TYPE_U64)
    refuse(GPUKIT_ERROR_INVALID_ARGUMENT, object, parameter,
           "of records or pointers, but the kernel takes");
  return arg;
}

}  // namespace

[[gnu::noinline]] std::vector<Parameter> parameters_of(gpukit_kernel kernel) {
  gpukit_kernel_info info{};
  info.struct_size = sizeof info;
  check(gpukit_kernel_get_info(kernel, &info));
  return list_fields(kernel, {}, info.parameter_count, [&](const std::vector<std::uint32_t>& path) {
    std::string label = std::string{info.name} + ": ";
    for (std::size_t i = path.size(); i-- > 1;)
      label += "field " + std::to_string(path[i] + 1) + " of ";
    return label + "argument " + std::to_string(path[0] + 1) + " of " +
           std::to_string(info.parameter_count);
  });
}

gpukit_arg* Arguments::room_for(std::size_t count) {
  if (count > room_.size() - used_) [[unlikely]]
    return more_room_.emplace_front(count).data();
  return room_.data() + std::exchange(used_, used_ + count);
}

[[gnu::hot, gnu::flatten, gnu::noinline]] std::span<const gpukit_arg> Arguments::convert_all(
    Objects objects, std::span<const Parameter> parameters) {
  const std::size_t count = objects.size();
  gpukit_arg* const args = room_for(count);
  if (count != parameters.size()) [[unlikely]] {
    std::fill_n(args, count, gpukit_arg{});
  } else {
    for (std::size_t i = 0; i < count; ++i) convert(objects[i], parameters[i], args[i]);
  }
  return {args, count};
}

gpukit_arg Arguments::convert_struct(PyObject* tuple, const Parameter& parameter) {
  const auto count = static_cast<std::size_t>(PyTuple_Size(tuple));
  gpukit_arg* const fields = room_for(count);
  if (parameter.info.field_count != 0 && count != parameter.info.field_count)
    return gpukit_arg_fields(fields, count);
  if (++depth_ > 32)
    refuse(GPUKIT_ERROR_INVALID_ARGUMENT, Py_Ellipsis, parameter, "nested too deeply for");
  Parameter unknown{};
  if (parameter.fields.empty()) {
    unknown.info.type_name = "";
    unknown.label = parameter.label + " has a field that";
  }
  for (std::size_t i = 0; i < count; ++i) {
    const Parameter& field =
        parameter.fields.empty() ? unknown : parameter.fields[parameter.info.is_array != 0 ? 0 : i];
    convert(PyTuple_GetItem(tuple, static_cast<Py_ssize_t>(i)), field, fields[i]);
  }
  --depth_;
  return gpukit_arg_fields(fields, count);
}

void Arguments::note_stream(std::uint64_t its_stream, PyObject* array) {
  on_host = on_host || its_stream == host_stream;
  if (its_stream >= host_stream) return;
  for (const Stream& known : streams()) {
    if (known.native == its_stream) return;
  }
  if (stream_count_ == streams_.size())
    raise(GPUKIT_ERROR_INVALID_ARGUMENT, "the arrays of one launch are on more than 16 streams");
  streams_[stream_count_++] = {its_stream, array};
}

std::uint64_t Arguments::take_array(PyObject* object, const Parameter& parameter) {
  if (array_count_ == arrays_.size() || parameter.elements == 0 || device_ < 0) return 0;
  const Reader& reader = Reader::of(Py_TYPE(object));
  const DeviceArray array = reader.describe(object, device_);
  if ((parameter.elements >> array.type & 1U) == 0 || (array.address & parameter.low_bits) != 0 ||
      array.address == 0)
    return 0;
  arrays_[array_count_++] = object;
  if (std::exchange(latest_reader_, &reader) != &reader)
    note_stream(reader.current_stream(device_), object);
  return array.address;
}

void Arguments::convert(PyObject* object, const Parameter& parameter, gpukit_arg& arg) {
  if (PyLong_CheckExact(object) || PyBool_Check(object)) {
    arg = to_number(object, true, parameter);
  } else if (PyFloat_CheckExact(object)) {
    arg = to_number(object, false, parameter);
  } else if (PyObject_TypeCheck(object, handle_type) &&
             reinterpret_cast<Handle*>(object)->arg.kind != 0) {
    arg = to_handle(object, parameter);
  } else if (const auto address = take_array(object, parameter)) {
    arg = gpukit_arg_address(address);
  } else {
    arg = adapt(object, parameter);
  }
}

[[gnu::noinline]] gpukit_arg Arguments::adapt(PyObject* object, const Parameter& parameter) {
  if (object == Py_None) return gpukit_arg_address(0);
  if (PyTuple_Check(object)) return convert_struct(object, parameter);
  if (PyBytes_CheckExact(object))
    return gpukit_arg_struct(PyBytes_AsString(object),
                             static_cast<std::uint64_t>(PyBytes_Size(object)));

  const gpukit_parameter_info& info = parameter.info;
  PyObject* const pair =
      adapted_
          .emplace_front(PyObject_CallMethod(kernel_, "_adapt", "OsII", object,
                                             parameter.label.c_str(), info.kind, info.element))
          .get();
  PyObject* const its_streams = PyTuple_GetItem(pair, 1);
  for (Py_ssize_t i = 0; i < PyList_Size(its_streams); ++i)
    note_stream(to_unsigned(PyList_GetItem(its_streams, i)), object);
  gpukit_arg arg{};
  convert(PyTuple_GetItem(pair, 0), parameter, arg);
  return arg;
}

}  // namespace gpukit::python
