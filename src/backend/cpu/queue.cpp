#include "backend/cpu/queue.hpp"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <optional>
#include <variant>

#include "backend/cpu/graph.hpp"
#include "backend/cpu/module.hpp"
#include "support/error.hpp"
#include "support/log.hpp"
#include "support/process.hpp"

namespace gpukit::backend::cpu {

// A point in a queue.
struct Marker {
  bool reached = false;
  std::chrono::steady_clock::time_point time;
  check::Clock clock;  // the work before it, if that is checked
};

namespace {

using Lock = std::unique_lock<std::mutex>;
using MarkerPointer = std::shared_ptr<Marker>;

// A queue can wait for an event of any context, so one lock guards all queues, events and
// captures. Nothing slow is done under it.
struct Shared {
  Shared() {
    support::at_shutdown([this] {
      const Lock lock{mutex};
      progress.notify_all();
      for (auto* wakeup : wakeups) wakeup->notify_one();
    });
  }

  std::mutex mutex;
  std::condition_variable progress;            // a marker was reached, or a context failed
  std::set<std::condition_variable*> wakeups;  // of the queues' threads
  std::uint64_t captures = 0;
};

Shared& shared() {
  return support::immortal<Shared>();
}

Lock lock_all() {
  return Lock{shared().mutex};
}

void reach(Marker& marker) {
  marker.reached = true;
  marker.time = std::chrono::steady_clock::now();
  shared().progress.notify_all();
}

void await(Lock& lock, const Marker& marker) {
  shared().progress.wait(lock, [&] { return marker.reached || support::process_has_ended(); });
  if (!marker.reached) support::require_running();
  check::note_ended(marker.clock);
}

}  // namespace

// What a queue shares with its thread. After a fault it skips tasks, but still reaches its markers:
// the fault is reported only then, when nothing before them can touch memory any more.
struct Line : std::enable_shared_from_this<Line>, support::Immovable {
  struct Reach {
    MarkerPointer marker;
  };
  struct Await {
    MarkerPointer marker;
  };
  using Step = std::variant<Task, Reach, Await, Queue::Notification>;

  explicit Line(std::shared_ptr<QueueGroup> owner) : group(std::move(owner)) {
    if (group->findings) order.emplace(group->findings);
  }

  [[nodiscard]] check::Clock clock() const { return order ? order->now() : check::Clock{}; }
  Task checked(Task task) { return order ? in_order(*order, std::move(task)) : std::move(task); }

  void follow(const MarkerPointer& marker) {
    if (order) order->wait_for(marker->clock);
    if (!marker->reached) push(Await{marker});
  }

  void push(Step step) {
    if (!has_thread) {
      shared().wakeups.insert(&wakeup);
      try {
        support::start_thread("gpukit-stream", [self = shared_from_this()] { self->serve(); });
      } catch (...) {
        shared().wakeups.erase(&wakeup);
        throw;
      }
      has_thread = true;
    }
    steps.push_back(std::move(step));
    wakeup.notify_one();
  }

  // The present end of the queue.
  MarkerPointer mark() {
    auto marker =
        std::make_shared<Marker>(Marker{steps.empty(), std::chrono::steady_clock::now(), clock()});
    if (!marker->reached) push(Reach{marker});
    return marker;
  }

  void serve() {
    auto lock = lock_all();
    while (true) {
      wakeup.wait(lock,
                  [this] { return !steps.empty() || closed || support::process_has_ended(); });
      if (steps.empty() || support::process_has_ended()) break;
      std::visit([&](auto& step) { take(lock, step); }, steps.front());
      steps.pop_front();
    }
    shared().wakeups.erase(&wakeup);
  }

  void take(Lock& lock, Task& task) const {
    Health& health = group->health;
    lock.unlock();
    try {
      if (!health.failed()) task(health);
    } catch (...) {
      health.fail(std::current_exception());
    }
    task = nullptr;
    lock.lock();
    if (health.failed()) shared().progress.notify_all();
  }

  static void take(Lock& /*lock*/, const Reach& step) { reach(*step.marker); }

  void take(Lock& lock, const Await& step) const {
    shared().progress.wait(lock, [&] {
      return step.marker->reached || group->health.failed() || support::process_has_ended();
    });
  }

  // The queue counts as done by the time that anyone is told.
  void take(Lock& lock, Queue::Notification& step) {
    auto notification = std::exchange(step, nullptr);
    notifying = true;
    lock.unlock();
    support::attempt("report finished work",
                     [&] { std::exchange(notification, nullptr)(group->health.fault()); });
    lock.lock();
    notifying = false;
  }

  [[nodiscard]] bool idle() const { return steps.size() == (notifying ? 1 : 0); }

  const std::shared_ptr<QueueGroup> group;
  std::optional<check::Order> order;
  std::deque<Step> steps;  // the one in progress stays until it is done
  std::condition_variable wakeup;
  bool has_thread = false;
  bool notifying = false;
  bool closed = false;
};

namespace {

class CpuEvent final : public Event {
 public:
  bool done() override {
    const auto lock = lock_all();
    if (!marker->reached || (outside && !outside->reached(outside->latest()))) return false;
    group->health.check();
    check::note_ended(marker->clock);
    return true;
  }

  void wait() override {
    if (outside) outside->wait(outside->latest(), [] { return false; });
    auto lock = lock_all();
    await(lock, *MarkerPointer{marker});
    group->health.check();
  }

  double milliseconds_since(Event& start) override {
    const auto lock = lock_all();
    const auto elapsed = marker->time - static_cast<CpuEvent&>(start).marker->time;
    return std::chrono::duration<double, std::milli>{elapsed}.count();
  }

  std::shared_ptr<SharedEvent> outside;
  // Of the latest record in this process.
  std::shared_ptr<QueueGroup> group;
  MarkerPointer marker;
  CapturePoint point;
};

std::string shape_of(const Launch& launch) {
  const auto [grid, block] = std::pair{launch.grid, launch.block};
  return support::format("grid {}x{}x{}, block {}x{}x{}", grid[0], grid[1], grid[2], block[0],
                         block[1], block[2]);
}

class CpuQueue final : public Queue {
 public:
  explicit CpuQueue(std::shared_ptr<Line> line) : line_(std::move(line)) {}

  ~CpuQueue() override {
    const auto lock = lock_all();
    line_->closed = true;
    line_->wakeup.notify_one();
  }

  void launch(backend::Function& function, const Launch& launch) override {
    submit(launch_task(function, launch), [&] {
      return Graph::NodeInfo{
          "kernel", static_cast<Function&>(function).names().symbol, shape_of(launch), {}};
    });
  }

  void copy(const Copy& copy) override {
    if (copy.to.memory == nullptr || copy.from.memory == nullptr) return copy_ordinary(copy);
    submit(copy_task(copy), [&] {
      return Graph::NodeInfo{
          "copy", "", support::format_bytes(copy.width * copy.height * copy.depth), {}};
    });
  }

  void fill(const Fill& fill) override {
    submit(fill_task(fill), [&] {
      return Graph::NodeInfo{"fill", "", support::format_bytes(fill.count * fill.element_size), {}};
    });
  }

  // There is only one place for memory to be.
  void prefetch(const Memory& /*memory*/, std::uint64_t /*offset*/, std::uint64_t /*size*/,
                bool /*to_host*/) override {}

  void record(Event& event) override {
    const auto lock = lock_all();
    if (const auto outside = static_cast<CpuEvent&>(event).outside) {
      // Unlike a task, this also runs after a fault.
      const std::uint64_t number = outside->record();
      try {
        line_->push(Line::Step{std::in_place_type<Notification>,
                               [outside, number](const auto&) { outside->reach(number); }});
      } catch (...) {
        outside->reach(number);
        throw;
      }
    }
    mark(event);
  }

  void wait_for(Event& event) override {
    const auto& awaited = static_cast<CpuEvent&>(event);
    const auto lock = lock_all();
    if (awaited.point.capture != nullptr || point_) return join(awaited.point);
    line_->follow(awaited.marker);
    if (!awaited.outside) return;
    push([outside = awaited.outside, number = awaited.outside->latest()](Health& health) {
      outside->wait(number, [&] { return health.failed().load(); });
    });
  }

  void notify(Notification notification) override {
    const auto lock = lock_all();
    if (line_->order) {
      notification = [clock = line_->clock(),
                      inner = std::move(notification)](const auto& failure) {
        check::note_ended(clock);
        inner(failure);
      };
    }
    line_->push(Line::Step{std::in_place_type<Notification>, std::move(notification)});
  }

  bool done() override {
    const auto lock = lock_all();
    if (!line_->idle()) return false;
    health().check();
    check::note_ended(line_->clock());
    return true;
  }

  void synchronize() override {
    auto lock = lock_all();
    await(lock, *line_->mark());
    health().check();
  }

  [[nodiscard]] std::int32_t priority() const override { return 0; }

  std::uint64_t capture_id() override {
    const auto lock = lock_all();
    return point_ ? point_.capture->id : 0;
  }

  void submit(Task task, const auto& describe) {
    const auto lock = lock_all();
    if (!point_) return push(std::move(task));
    last_node_ = &point_.add({{std::move(task)}}, describe());
  }

 private:
  friend class CpuGraphs;

  [[nodiscard]] Health& health() const { return line_->group->health; }

  void mark(Event& event) {
    auto& recorded = static_cast<CpuEvent&>(event);
    recorded.marker = line_->mark();
    recorded.group = line_->group;
    recorded.point = point_ ? point_ : CapturePoint{};
  }

  void push(Task task) {
    if (line_->idle()) health().check();
    line_->push(Line::Step{std::in_place_type<Task>, line_->checked(std::move(task))});
  }

  void join(const CapturePoint& other) {
    if (!other || (point_ && point_.capture != other.capture)) {
      support::fail(GPUKIT_ERROR_INVALID_STATE,
                    "a wait cannot cross the edge of a capture: the event must have been recorded "
                    "in the capture in progress");
    }
    if (!point_) point_ = other;
    point_.after.insert(other.after.begin(), other.after.end());
  }

  void copy_ordinary(Copy copy) {
    constexpr std::uint64_t small_bytes = 64 << 10;
    const bool small = copy.linear() && copy.width <= small_bytes;
    auto lock = lock_all();
    if (small && line_->idle()) {
      health().check();
      line_->checked(copy_task(copy))(health());  // quicker than waking the thread
      if (copy.to.memory == nullptr) check::note_ended(line_->clock());
      return;
    }
    // As on a GPU, a small upload is set aside rather than waited for.
    if (small && copy.from.memory == nullptr) {
      const std::byte* const start = copy.from.host + copy.from.offset;
      auto staged = std::make_shared<std::vector<std::byte>>(start, start + copy.width);
      copy.from = {.host = staged->data()};
      return push([staged, task = copy_task(copy)](Health& health) { task(health); });
    }

    push(copy_task(copy));
    await(lock, *line_->mark());
    health().check();
  }

  std::shared_ptr<Line> line_;
  CapturePoint point_;
  std::vector<CapturePoint> around_;  // of the bodies being captured
  Graph::Node last_node_ = nullptr;
};

class CpuGraphs final : public Graphs {
 public:
  void begin_capture(Queue& queue) override {
    const auto lock = lock_all();
    its(queue).point_ = start(++shared().captures, nullptr);
  }

  std::unique_ptr<backend::Graph> end_capture(Queue& queue) override {
    const auto lock = lock_all();
    return its(queue).point_.end();
  }

  Graph::Node last_node(Queue& queue) override {
    const auto lock = lock_all();
    return its(queue).last_node_;
  }

  void capture_graph(Queue& queue, backend::Graph& graph,
                     std::span<const Graph::Update> /*which it has*/) override {
    Graph::Step step;
    step.copied = static_cast<Graph&>(graph).parts();
    const auto lock = lock_all();
    add(queue, std::move(step), "child graph");
  }

  void capture_record(Queue& queue, Event& event) override {
    const auto lock = lock_all();
    add(queue, {{nullptr, &event}}, "event record");
  }

  std::uint64_t begin_body(Queue& queue, const Condition& condition) override {
    CapturePoint& point = its(queue).point_;
    const auto lock = lock_all();
    Graph::Step& step = add(queue, {.condition = condition}, "conditional");
    its(queue).around_.push_back(point);
    point = start(point.capture->id, &step);
    return point.capture->id;
  }

  void end_body(Queue& queue) override {
    CpuQueue& outer = its(queue);
    const auto lock = lock_all();
    const CapturePoint body = std::exchange(outer.point_, outer.around_.back());
    outer.around_.pop_back();
    body.capture->body_of->body = body.end();
  }

  void replay(Queue& queue, backend::Graph& replayed) override {
    CpuQueue& on = its(queue);
    auto& graph = static_cast<Graph&>(replayed);
    const Graph::Parts parts = graph.parts();
    const auto lock = lock_all();
    if (graph.last_replay) on.line_->follow(graph.last_replay);
    std::size_t first = 0;
    for (std::size_t i = 0; i < parts->size(); ++i) {
      if ((*parts)[i].event == nullptr) continue;
      on.push(task_of(parts, std::exchange(first, i), i));
      on.mark(*(*parts)[i].event);
    }
    on.push(task_of(parts, first, parts->size()));
    graph.last_replay = on.line_->mark();
  }

  std::unique_ptr<Sequence> create_sequence(Queue& queue) override {
    return cpu::create_sequence([&on = its(queue)](Task task) {
      const auto lock = lock_all();
      on.push(std::move(task));
    });
  }

 private:
  static CpuQueue& its(Queue& queue) { return static_cast<CpuQueue&>(queue); }

  static CapturePoint start(std::uint64_t id, Graph::Step* body_of) {
    using Capture = CapturePoint::Capture;
    return {std::make_shared<Capture>(Capture{id, std::make_unique<Graph>(), body_of}), {}};
  }

  static Graph::Step& add(Queue& queue, Graph::Step step, const char* kind) {
    CapturePoint& point = its(queue).point_;
    if (!point) support::fail(GPUKIT_ERROR_INVALID_STATE, "the stream's capture has ended");
    return point.add(std::move(step), {kind, "", "", {}});
  }
};

}  // namespace

Graphs& cpu_graphs() {
  return support::immortal<CpuGraphs>();
}

void submit_task(Queue& queue, Task task, const std::function<Graph::NodeInfo()>& describe) {
  static_cast<CpuQueue&>(queue).submit(std::move(task), describe);
}

std::unique_ptr<Queue> QueueGroup::create_queue() {
  auto line = std::make_shared<Line>(shared_from_this());
  const auto lock = lock_all();
  std::erase_if(lines_, [](const auto& each) { return each.expired(); });
  lines_.push_back(line);
  return std::make_unique<CpuQueue>(std::move(line));
}

std::unique_ptr<Event> QueueGroup::create_event(std::shared_ptr<SharedEvent> shared) {
  auto event = std::make_unique<CpuEvent>();
  if (!shared) return event;
  event->outside = std::move(shared);
  event->group = shared_from_this();
  event->marker = std::make_shared<Marker>(Marker{true, {}, {}});
  return event;
}

SharedEvent& shared_part_of(Event& event) {
  return *static_cast<CpuEvent&>(event).outside;
}

void QueueGroup::synchronize() {
  auto lock = lock_all();
  std::vector<MarkerPointer> ends;
  for (const auto& each : lines_) {
    if (const auto line = each.lock()) ends.push_back(line->mark());
  }
  for (const auto& end : ends) await(lock, *end);
  health.check();
}

}  // namespace gpukit::backend::cpu
