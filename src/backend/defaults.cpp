// What a backend answers for the parts of the interfaces that it leaves out.
#include "backend/context.hpp"
#include "backend/device.hpp"
#include "backend/graphs.hpp"
#include "backend/module.hpp"
#include "backend/queue.hpp"
#include "support/error.hpp"

namespace gpukit::backend {

void unsupported(std::string_view what) {
  support::fail(GPUKIT_ERROR_UNSUPPORTED, "this device does not support {}", what);
}

// NOLINTBEGIN(readability-named-parameter, performance-unnecessary-value-param)
// clang-format off
std::shared_ptr<Context> Device::open_primary() { return create_context(); }
std::shared_ptr<Context> Device::create_checking_context(bool) { unsupported("checking"); }
std::shared_ptr<Context> Device::borrow_context(void*) { unsupported("native handles"); }
bool Device::is_primary(void*) const { return false; }
bool Device::can_access(const Device&) const { return false; }
std::int64_t Device::attribute(std::int32_t) const { unsupported("native attributes"); }
std::uint64_t Device::native() const { unsupported("native handles"); }
Graphs* Device::graphs() const { return nullptr; }
Counters* Device::counters() const { return nullptr; }
VirtualMemory* Device::virtual_memory() const { return nullptr; }
Sharing* Device::sharing() const { return nullptr; }
Textures* Device::textures() const { return nullptr; }
TensorMaps* Device::tensor_maps() const { return nullptr; }
Collectives* Device::collectives() const { return nullptr; }
void* Device::driver_function(const std::string&, std::uint32_t) const { unsupported("driver functions"); }
bool Device::is_current() const { return false; }

std::unique_ptr<Memory> Context::register_memory(void*, std::uint64_t, bool) { unsupported("registered memory"); }
std::uint64_t Context::pool_idle_bytes() { return 0; }
void Context::trim_pool(std::uint64_t) {}
bool Context::may_use_address(std::uint64_t) { return true; }
std::shared_ptr<Checker> Context::checker() const { return nullptr; }
std::unique_ptr<Module> Context::borrow_function(void*) { unsupported("driver functions"); }
std::unique_ptr<Queue> Context::create_confined_queue(std::int32_t, std::uint32_t, std::uint32_t) { unsupported("confined streams"); }
std::unique_ptr<Queue> Context::borrow_queue(void*) { unsupported("native handles"); }
std::unique_ptr<Event> Context::borrow_event(void*) { unsupported("native handles"); }
void Context::drain() { synchronize(); }
bool Context::reaches(const Context& other) const { return &other == this; }
void Context::enable_peer_access(Context&) { unsupported("peer access"); }
std::uint64_t Context::limit(gpukit_limit) { unsupported("this limit"); }
void Context::set_limit(gpukit_limit, std::uint64_t) { unsupported("this limit"); }
void Context::push() { unsupported("a current context"); }
void Context::pop() { unsupported("a current context"); }
void Context::make_current() { unsupported("a current context"); }
void* Context::native() const { unsupported("native handles"); }

std::uint64_t Function::cooperative_blocks(std::uint32_t) { return 0; }
std::uint32_t Function::occupancy(std::uint32_t, std::uint32_t) { unsupported("occupancy"); }
std::int64_t Function::attribute(std::int32_t) { unsupported("native attributes"); }
void Function::set_attribute(std::int32_t, std::int64_t) { unsupported("setting kernel attributes"); }
void* Function::native() const { unsupported("native handles"); }

std::unique_ptr<Memory> Module::global(const std::string&) { unsupported("global variables"); }
void* Module::native() const { unsupported("native handles"); }

void* Event::native() { unsupported("native handles"); }

void Graphs::attach_to_capture(Queue&, std::function<void()>) { unsupported("other libraries' captures"); }
void refuse_record_in_body() {
  support::fail(GPUKIT_ERROR_INVALID_STATE,
                "a replay cannot record an event inside an if or while; record it around that");
}
void Graph::instantiate() {}
void* Graph::native() const { unsupported("native handles"); }
void* Graph::native_executable() const { unsupported("native handles"); }

void Queue::prefetch(const Memory&, std::uint64_t, std::uint64_t, bool) { unsupported("managed memory"); }
std::uint32_t Queue::multiprocessors() const { return 0; }
void* Queue::native() const { unsupported("native handles"); }
std::uint64_t Queue::capture_id() { return 0; }
// clang-format on
// NOLINTEND(readability-named-parameter, performance-unnecessary-value-param)

}  // namespace gpukit::backend
