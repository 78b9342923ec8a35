#include "support/error.hpp"

#include <cerrno>
#include <new>
#include <system_error>

namespace gpukit::support {
namespace {

gpukit_status status_of_errno(int code) {
  switch (code) {
    case ENOENT:
    case ENOTDIR: return GPUKIT_ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
    case EROFS: return GPUKIT_ERROR_PERMISSION;
    case ENOMEM: return GPUKIT_ERROR_OUT_OF_MEMORY;
    case EISDIR:
    case ENAMETOOLONG: return GPUKIT_ERROR_INVALID_ARGUMENT;
    default: return GPUKIT_ERROR_DRIVER;
  }
}

}  // namespace

void fail_errno(int code, std::string_view action) {
  throw Error(status_of_errno(code),
              format("{}: {}", action, std::generic_category().message(code)), code);
}

Error to_error(const std::exception_ptr& exception) {
  try {
    std::rethrow_exception(exception);
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {GPUKIT_ERROR_OUT_OF_MEMORY, "the host is out of memory"};
  } catch (const std::length_error&) {
    return {GPUKIT_ERROR_OUT_OF_MEMORY, "a size or count is more than the host can hold"};
  } catch (const std::system_error& error) {
    return {status_of_errno(error.code().value()), error.what(), error.code().value()};
  } catch (const std::exception& error) {
    return {GPUKIT_ERROR_DRIVER, format("unexpected failure: {}", error.what())};
  } catch (...) {
    return {GPUKIT_ERROR_DRIVER, "unexpected failure of an unknown kind"};
  }
}

}  // namespace gpukit::support
