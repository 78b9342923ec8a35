// What queued work and graphs hold of a communicator, and the queueing of that work.
#pragma once

#include <memory>
#include <span>

#include "core/collectives/agreement.hpp"
#include "core/collectives/session.hpp"
#include "core/graph/recording.hpp"

namespace gpukit::core {

class Membership final : public ReplayWatcher, public InContext {
 public:
  // One communicator's part of a group. `resources` include its membership.
  struct Share {
    Membership* member;
    Stream* stream;
    std::span<const backend::Collective> operations;
    std::span<Resource* const> resources;
  };

  Membership(Context& context, std::shared_ptr<Session> session);
  ~Membership() override;

  [[nodiscard]] Session& session() const { return *session_; }
  [[nodiscard]] bool destroy_waits() const override { return context().destroy_waits(); }

  static void submit(const Share& share);
  // Queues them as one group. They are of different communicators.
  static void submit_together(std::span<const Share> shares);

  // Other libraries' graphs hold it until their replays have ended. If it counted as used by every
  // stream, any long kernel would make it time out.
  void use_anywhere() override;
  [[nodiscard]] std::shared_ptr<const void> graph_token() const override {
    return session_->graph_token;
  }
  void around_replay(Stream& stream, const std::function<void()>& replay) override;

 private:
  void note_use(Timeline& timeline, Epoch epoch) override { session_->note(timeline, epoch); }

  // The steps of submit_together(). Each does its part for the share at `next`, and calls itself
  // inside.
  static void begin_calls(std::span<const Share> shares, std::size_t next);
  static void submit_on_streams(std::span<const Share> shares, std::size_t next);

  static void check_agreement(std::span<const Share> shares);

  std::shared_ptr<Session> session_;
  std::unique_ptr<Agreement> agreement_;  // in debug mode
  std::once_flag captured_by_others_;
  std::shared_ptr<const void> their_graph_token_;
};

}  // namespace gpukit::core
