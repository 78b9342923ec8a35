#include "core/objects/module.hpp"

#include <algorithm>
#include <array>

#include "image/names.hpp"
#include "support/error.hpp"
#include "support/log.hpp"

namespace gpukit::core {

using support::fail;

namespace {

void lay_out_arguments(backend::Function& function) {
  for (const compile::Parameter& parameter : function.info().parameters) {
    const std::uint32_t offset = (function.argument_bytes + 7) / 8 * 8;
    function.slots.push_back({offset, parameter.size});
    function.argument_bytes = offset + parameter.size;
  }
}

backend::Extent default_block(const backend::FunctionInfo& info) {
  // Fills every current GPU, and leaves a small launch spread over many multiprocessors.
  constexpr std::uint32_t threads = 256;
  if (info.required_block[0] != 0) return info.required_block;
  return {std::min(threads, info.max_threads_per_block), 1, 1};
}

}  // namespace

Module::Module(Context& context, std::shared_ptr<const compile::Image> image, std::string name)
    : InContext(context),
      image_(std::move(image)),
      name_(std::move(name)),
      code_(std::make_unique<Code>()) {
  context.reclaimer().make_room();
  code_->module = context.call([&] { return context.native().load(*image_); });
  code_->blocks = code_->module->release_blocks;
  code_->bytes = image_->bytes.size();
}

Module::Module(Context& context, std::unique_ptr<backend::Module> borrowed)
    : InContext(context),
      image_(std::make_shared<compile::Image>()),
      code_(std::make_unique<Code>()) {
  code_->module = std::move(borrowed);
}

Module::~Module() {
  support::attempt("unload a module", [this] {
    context().reclaimer().defer(std::move(code_), take_last_uses(context().timelines()));
  });
}

std::shared_ptr<Kernel> Module::kernel(std::string_view name) {
  const std::size_t index = compile::find_kernel(kernels(), name, name_, image_->unnamed_templates);
  const std::scoped_lock lock{loading_};
  auto& function = code_->functions[index];
  if (!function) {
    auto loaded = context().call([&] { return code_->module->function(index); });
    loaded->name = kernels()[index].name;
    if (loaded->slots.empty()) lay_out_arguments(*loaded);
    function = std::move(loaded);
  }
  auto& names = kernel_names_[index];
  if (!names) names = std::make_shared<const std::vector<std::string>>(1, kernels()[index].name);
  return std::make_shared<Kernel>(*this, kernels()[index], *function, names);
}

std::shared_ptr<Buffer> Module::global(const std::string& name) {
  context().device().require(GPUKIT_FEATURE_GLOBALS);
  const compile::Symbol* known = compile::find_global(image_->globals, name);
  const std::string& symbol = known != nullptr ? known->symbol : name;
  const std::scoped_lock lock{loading_};
  auto& memory = code_->globals[symbol];
  if (!memory) memory = context().call([&] { return code_->module->global(symbol); });
  if (!memory) {
    code_->globals.erase(symbol);
    fail_no_global(name);
  }
  const Buffer::Range range{GPUKIT_MEMORY_GLOBAL, memory.get(), 0, memory->size};
  return std::make_shared<Buffer>(context(), shared_from_this(), range, name);
}

void Module::fail_no_global(const std::string& name) const {
  std::vector<std::string> names;
  for (const compile::Symbol& global : image_->globals) names.push_back(global.name);
  fail(GPUKIT_ERROR_NOT_FOUND, "no global \"{}\" in {}{}", name, name_,
       names.empty() ? "" : "; it has: " + support::join(names, 20));
}

void* Module::native_handle() {
  context().device().require(GPUKIT_FEATURE_NATIVE_HANDLES);
  use_anywhere();
  return code_->module->native();
}

std::shared_ptr<Kernel> Kernel::borrow(Context& context, void* native, Buffer::Release release) {
  context.device().require(GPUKIT_FEATURE_DRIVER_FUNCTIONS);
  const auto module = std::make_shared<Module>(
      context, context.call([&] { return context.native().borrow_function(native); }));
  auto kernel = module->kernel(module->kernels().front().symbol);
  const auto loan = std::make_shared<ForeignStorage>(context, nullptr, std::move(release));
  kernel->hold(std::array<Resource*, 1>{loan.get()});
  kernel->destroy_waits_ = loan->destroy_waits();
  return kernel;
}

Kernel::Kernel(Module& module, const compile::Kernel& symbol, backend::Function& function,
               Faults::KernelNames name)
    : context_(module.context()),
      function_(function),
      name_(symbol.name),
      limits_{context().device().info().max_grid,
              context().device().info().max_block,
              info().max_threads_per_block,
              info().max_dynamic_shared_bytes,
              default_block(info()),
              (info().required_block[0] | info().required_cluster[0]) != 0},
      module_(module),
      symbol_(symbol.symbol),
      as_suspect_(std::move(name)) {
  hold(std::array<Resource*, 1>{&module});
  for (const compile::Parameter& parameter : info().parameters)
    accepted_.push_back(rules_.emplace_back(parameter).accepted);
  if (context_.device().supports(GPUKIT_FEATURE_ADDRESSES) && !context_.checks())
    plain_parameter_count_ = accepted_.size();
}

void Kernel::note_use(Timeline& timeline, Epoch epoch) {
  context().faults().suspect(&timeline, epoch, as_suspect_);
}

void Kernel::refuse_block(std::uint64_t threads, std::uint64_t shared_bytes) const {
  const std::string& device = context().device().info().name;
  if (threads > info().max_threads_per_block) {
    fail(GPUKIT_ERROR_INVALID_ARGUMENT,
         "{}: block of {} threads exceeds this kernel's limit of {} on {}", name(), threads,
         info().max_threads_per_block, device);
  }
  fail(GPUKIT_ERROR_INVALID_ARGUMENT,
       "{}: {} of dynamic shared memory exceed this kernel's limit of {} on {}, beside its {} of "
       "static shared memory",
       name(), support::format_bytes(shared_bytes),
       support::format_bytes(info().max_dynamic_shared_bytes), device,
       support::format_bytes(info().static_shared_bytes));
}

}  // namespace gpukit::core
