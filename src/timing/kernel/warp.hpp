// A warp during a replay: its place in its course, and the results that it is still owed.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "timing/kernel/ledger.hpp"
#include "timing/kernel/recording.hpp"
#include "timing/kernel/schedule.hpp"

namespace bankmodel::timed {

/// A dependence barrier. Its instructions are taken to finish in order.
class Scoreboard {
 public:
  void raise(Reason reason) {
    ++open_;
    reason_ = reason;
  }

  /// It has become known when one of them finishes.
  void settle(Cycle due) {
    --open_;
    const Cycle before = dues_[last_ % dues_.size()];
    dues_[++last_ % dues_.size()] = std::max(due, before);
  }

  /// When at most `bound` are left, or `never` while that is not known.
  [[nodiscard]] Cycle due(unsigned bound = 0) const {
    if (open_ > bound) return never;
    return bound - open_ < dues_.size() ? dues_[(last_ - (bound - open_)) % dues_.size()] : 0;
  }

  [[nodiscard]] Reason reason() const { return reason_; }

 private:
  unsigned open_ = 0;
  unsigned last_ = 0;
  Reason reason_ = Reason::other_result;
  std::array<Cycle, 16> dues_{};
};

/// The phases of one cluster's mbarriers and of its barrier.
class Phases {
 public:
  explicit Phases(const std::vector<std::uint32_t>& signals = {}) : left_(signals), ends_(signals.size()) {}

  /// Returns whether that was its last signal.
  bool signal(std::uint32_t phase, Cycle at) {
    ends_[phase] = std::max(ends_[phase], at);
    return --left_[phase] == 0;
  }

  /// `never` while that is not known.
  [[nodiscard]] Cycle end(std::uint32_t phase) const { return left_[phase] > 0 ? never : ends_[phase]; }

 private:
  std::vector<std::uint32_t> left_;
  std::vector<Cycle> ends_;
};

class CourseCursor {
 public:
  CourseCursor() = default;
  explicit CourseCursor(const Course& course) : course_(&course) {
    if (!has_ended()) enter_run();
    find_details();
  }

  [[nodiscard]] bool has_ended() const { return step_ == course_->steps; }
  [[nodiscard]] std::uint32_t line() const { return line_; }
  /// Of the instruction that is next.
  [[nodiscard]] std::span<const Detail> details() const {
    return {course_->details.data() + detail_, details_};
  }
  [[nodiscard]] std::span<const Touch> touches(const Detail& detail) const {
    return std::span(course_->touches).subspan(detail.value, detail.count);
  }

  /// Returns whether it jumps.
  bool advance() {
    ++step_;
    find_details();
    if (++line_ < run_end_ || has_ended()) return false;
    enter_run();
    return true;
  }

 private:
  void enter_run() {
    line_ = course_->runs[run_].first;
    run_end_ = course_->runs[run_++].end;
  }

  void find_details() {
    detail_ += details_;
    details_ = 0;
    if (step_ < next_detailed_) return;
    const std::vector<Detail>& all = course_->details;
    while (detail_ + details_ < all.size() && all[detail_ + details_].step == step_) ++details_;
    next_detailed_ = detail_ + details_ < all.size() ? all[detail_ + details_].step : course_->steps;
  }

  const Course* course_ = nullptr;
  std::uint32_t step_ = 0;
  std::uint32_t run_ = 0;
  std::uint32_t line_ = 0;
  std::uint32_t run_end_ = 0;
  std::uint32_t detail_ = 0;
  std::uint32_t details_ = 0;
  std::uint32_t next_detailed_ = 0;
};

struct Warp {
  /// What it waits for, if the time of that is not known yet.
  enum class Hold : std::uint8_t { none, results, own_queue, barrier };

  CourseCursor cursor;
  Cycle clock = 0;  ///< Every cycle before this is accounted for.
  /// The scheduler prefers the oldest block, and in that the warp that has not issued for longest.
  std::pair<int, Cycle> rank;
  Hold hold = Hold::none;
  int queued = 0;     ///< Accesses that have not been dispatched.
  int in_flight = 0;  ///< Those that have not left the bank pipe.
  int group_arrivals = 0;
  Cycle group_arrived = 0;
  Phases* phases = nullptr;
  const Detail* arrival = nullptr;  ///< At the barrier that it has reached.
  Cycle counted = 0;                ///< By that barrier.
  Cycle released = 0;               ///< By the last barrier, for all but arithmetic.
  Cycle sent = 0;                   ///< When its last store leaves the SM.
  Cycle copies_done = 0;
  Cycle tma_done = 0;
  Cycle memory_done = 0;
  std::array<Scoreboard, no_barrier> boards;
};

}  // namespace bankmodel::timed
