#include "timing/kernel/processor.hpp"

#include <algorithm>
#include <bit>

#include "model/trace/queries.hpp"

namespace bankmodel::timed {
namespace {

// Measured. An SM starts a warp every second cycle. Behind a barrier, accesses and the next barrier can issue
// this long before the bank pipe lets their data pass.
constexpr int warp_start_cycles = 2;
constexpr Cycle access_lead = 2;

WarpSet first_warps(int count) { return ~WarpSet{0} >> (64 - count); }

}  // namespace

Processor::Processor(Stage& stage, Ledger* ledger)
    : stage_(&stage),
      core_(&stage.arch.core),
      lines_(stage.lines.data()),
      ledger_(ledger),
      sm_(stage.arch.timing, first_warps(stage.slots * stage.block_warps), stage.block_warps, SmEvents({})),
      memory_(stage.arch.chip, stage.memory, stage.recording.addresses.size(),
              stage.slots * stage.block_bytes),
      schedulers_(stage.arch.timing.smsps,
                  {.pipes = Pipes(*core_), .wgmmas = Ring<Scheduler::Multiplication>(core_->wgmma_queue)}),
      warps_(static_cast<std::size_t>(stage.slots) * stage.block_warps),
      code_(*core_, stage.lines.size(), stage.is_warm) {}

/// Warps go round the SMSPs. Where a block fills them evenly, the next one starts an SMSP further on.
void Processor::start_block(int slot, std::span<const Course> courses, Phases& phases, Cycle at) {
  const int first = slot * stage_->block_warps;
  const WarpSet warps = first_warps(stage_->block_warps) << first;
  const int smsps = stage_->arch.timing.smsps;
  const int turn = stage_->block_warps % smsps == 0 ? blocks_started_ % smsps : 0;
  ++blocks_started_;
  sm_.barriers().admit(warps);
  for (int warp = 0; warp < stage_->block_warps; ++warp) {
    warps_[first + (warp / smsps * smsps) + ((warp + turn) % smsps)] = {
        .cursor = CourseCursor(courses[warp]),
        .clock = at + static_cast<Cycle>(warp_start_cycles * warp),
        .rank = {blocks_started_, at},
        .phases = &phases};
  }
  for_each_warp(warps, [&](int number) { advance(number, at); });
}

Cycle Processor::drained(int slot) const {
  Cycle done = 0;
  for (const Warp& warp :
       std::span(warps_).subspan(static_cast<std::size_t>(slot) * stage_->block_warps, stage_->block_warps))
    done = std::max({done, warp.clock, warp.sent});
  return done;
}

Cycle Processor::tick(Cycle now) {
  bool is_busy = false;
  if (in_flight_ > 0) {
    is_busy = sm_.retire(now, completed_) || !completed_.empty();
    for (const Request& request : completed_) completed(request, now);
    completed_.clear();
    if (const std::optional<Request> request = sm_.dispatch(now)) {
      dispatched(*request, now);
      is_busy = true;
    }
  }
  if (has_news()) {
    seen_phases_ = stage_->ended_phases;
    for_each_warp(std::exchange(awaiting_phase_, 0), [&](int number) { advance(number, now); });
  }
  wake(now);
  for (int smsp = 0; smsp < std::ssize(schedulers_); ++smsp) is_busy = schedule(smsp, now) || is_busy;
  return is_busy ? now + 1 : next_event(now);
}

Cycle Processor::next_event(Cycle now) const {
  Cycle next = in_flight_ > 0 ? sm_.next_event(now) : never;
  for_each_warp(sleeping_, [&](int number) { consider(next, warps_[number].clock, now); });
  if ((ready_ & wants_store_) != 0) consider(next, memory_.next_store(), now);
  for (const Scheduler& scheduler : schedulers_) {
    if (!scheduler.wgmmas.empty()) consider(next, scheduler.pipes.free(Unit::tensor), now);
  }
  return next;
}

void Processor::stall(Warp& warp, Reason reason, Cycle until) {
  if (until <= warp.clock) return;
  if (ledger_ != nullptr) ledger_->add(warp.cursor.line(), reason, warp.clock, until);
  warp.clock = until;
}

void Processor::sleep(int number) {
  sleeping_ |= only(number);
  wheel_[warps_[number].clock % wheel_size] |= only(number);
}

void Processor::wake(Cycle now) {
  WarpSet& slot = wheel_[now % wheel_size];
  for_each_warp(slot, [&](int number) {
    if (warps_[number].clock > now) return;
    slot &= ~only(number);
    sleeping_ &= ~only(number);
    ready_ |= only(number);
  });
}

bool Processor::await_results(Warp& warp, const Scheduled& line) {
  const auto await = [&](const Scoreboard& board, unsigned bound) {
    const Cycle due = board.due(bound);
    if (due != never) stall(warp, board.reason(), due);
    return due != never;
  };
  for (unsigned waits = line.waits; waits != 0; waits &= waits - 1) {
    if (!await(warp.boards[std::countr_zero(waits)], 0)) return false;
  }
  if (line.counted_barrier != no_barrier) return await(warp.boards[line.counted_barrier], line.bound);
  return line.kind != Kind::block_fence || warp.in_flight == 0;
}

bool Processor::await_phases(int number) {
  Warp& warp = warps_[number];
  const Kind kind = lines_[warp.cursor.line()].kind;
  bool is_store = false;
  for (const Detail& detail : warp.cursor.details()) {
    is_store = is_store || detail.tag == Detail::Tag::touches;
    if (detail.tag != Detail::Tag::wait) continue;
    const Cycle end = warp.phases->end(detail.value);
    if (end == never) return false;
    // The test can be on its way to the mbarrier's unit before then.
    stall(warp, Reason::mbarrier,
          end - std::min<Cycle>(end, kind == Kind::exchange ? core_->mbarrier_latency : 0));
  }
  if (is_store && (kind == Kind::store || kind == Kind::atomic)) wants_store_ |= only(number);
  return true;
}

std::span<Warp> Processor::warpgroup_of(int number) {
  const int first = number - (number % stage_->block_warps % warpgroup_warps);
  return std::span(warps_).subspan(
      first, std::min(warpgroup_warps, stage_->block_warps - (first % stage_->block_warps)));
}

bool Processor::has_group_arrived(int number) {
  return std::ranges::all_of(warpgroup_of(number), [&](const Warp& other) {
    return other.group_arrivals >= warps_[number].group_arrivals;
  });
}

void Processor::advance(int number, Cycle now) {
  Warp& warp = warps_[number];
  warp.hold = Warp::Hold::none;
  if (warp.cursor.has_ended()) {
    finish(number, now);
    return;
  }
  const Scheduled& line = lines_[warp.cursor.line()];
  stall(warp, Reason::fetch, code_.arrival(warp.cursor.line(), warp.clock));
  if (line.kind != Kind::plain || line.write_barrier != no_barrier)
    stall(warp, Reason::barrier, warp.released);
  if ((line.waits != 0 || line.kind > Kind::exchange) && !await_results(warp, line)) {
    warp.hold = Warp::Hold::results;
    return;
  }
  if ((!warp.cursor.details().empty() && !await_phases(number)) ||
      (line.kind == Kind::wgmma && !has_group_arrived(number))) {
    awaiting_phase_ |= only(number);
    return;
  }
  if (is_queued(line.kind) || line.kind == Kind::tma_store) wants_queue_ |= only(number);
  if (line.kind == Kind::wgmma) wants_wgmma_ |= only(number);
  stall(warp, line.kind == Kind::wgmma ? Reason::wgmma : Reason::fence, now);
  sleep(number);
}

bool Processor::schedule(int smsp, Cycle now) {
  Scheduler& scheduler = schedulers_[smsp];
  if (!scheduler.wgmmas.empty()) start_wgmma(smsp, now);
  const SubCore& sub_core = sm_.sub_cores()[smsp];
  WarpSet ready = ready_ & sub_core.scheduler.warps();
  if (ready == 0) return false;
  const WarpSet held = (sub_core.load_store.has_room() ? 0 : wants_queue_) |
                       (memory_.next_store() > now ? wants_store_ : 0) |
                       (scheduler.wgmmas.size() < core_->wgmma_queue ? 0 : wants_wgmma_);
  if (held != 0) scheduler.last_full = now;
  ready &= ~held;
  if (ready == 0) return false;
  if (scheduler.pipes.next_issue() > now) return true;
  const auto can_issue = [&](int number) {
    return scheduler.pipes.free(lines_[warps_[number].cursor.line()]) <= now;
  };
  int chosen = scheduler.stays && (ready & only(scheduler.last)) != 0 && can_issue(scheduler.last)
                   ? scheduler.last
                   : -1;
  for_each_warp(chosen < 0 ? ready : 0, [&](int number) {
    if ((chosen < 0 || warps_[number].rank < warps_[chosen].rank) && can_issue(number)) chosen = number;
  });
  if (chosen >= 0 && !scheduler.pipes.yields_to_wgmma(lines_[warps_[chosen].cursor.line()], now))
    issue(smsp, chosen, now);
  return true;
}

void Processor::issue(int smsp, int number, Cycle now) {
  Scheduler& scheduler = schedulers_[smsp];
  Warp& warp = warps_[number];
  const Scheduled& line = lines_[warp.cursor.line()];
  if (ledger_ != nullptr) {
    if (((wants_queue_ | wants_wgmma_) & only(number)) != 0)
      stall(warp, line.kind == Kind::wgmma ? Reason::wgmma : Reason::queue_full,
            std::min(now, scheduler.last_full + 1));
    stall(warp, Reason::pipe_busy, std::min(now, scheduler.pipes.free(line)));
    stall(warp, Reason::not_selected, now);
  }
  stall(warp, Reason::issue, now + 1);
  for (WarpSet* const set : {&ready_, &wants_queue_, &wants_store_, &wants_wgmma_}) *set &= ~only(number);
  scheduler.pipes.issue(line, scheduler.last == number, now);
  scheduler.last = number;
  scheduler.stays = !line.yields;
  warp.rank.second = now;
  ++issued_;
  if (line.kind != Kind::plain || line.write_barrier != no_barrier || line.read_barrier != no_barrier)
    execute(smsp, number, line, now);
  for (const Detail& detail : warp.cursor.details()) {
    if (detail.tag >= Detail::Tag::barrier) warp.arrival = &detail;
  }
  stall(warp, Reason::fixed_latency, now + line.stall);
  if (warp.cursor.advance()) {
    stall(warp, Reason::branch, warp.clock + core_->branch_latency);
    scheduler.pipes.hold(1, now);
  }
  if (warp.arrival == nullptr) {
    advance(number, now);
    return;
  }
  warp.counted = sm_.barriers().count_arrival(now);
  arrive(number, now);
}

/// Others may go past a barrier only once this warp's accesses are ahead of theirs.
void Processor::arrive(int number, Cycle now) {
  Warp& warp = warps_[number];
  warp.hold = warp.queued > 0 ? Warp::Hold::own_queue : Warp::Hold::barrier;
  if (warp.queued > 0) return;
  const Detail& detail = *std::exchange(warp.arrival, nullptr);
  const Arrival arrival{static_cast<int>(detail.value), detail.count, detail.tag == Detail::Tag::barrier};
  release(sm_.barriers().arrive(number, arrival, warp.counted, now), now);
  if (arrival.waits) return;
  stall(warp, Reason::barrier, now + 1);
  advance(number, now);
}

void Processor::release(const Barriers::Release& released, Cycle now) {
  if (released.warps != 0) sm_.pipe().fence();
  for_each_warp(released.warps, [&](int number) {
    Warp& warp = warps_[number];
    warp.released = released.at - std::min(released.at, access_lead);
    stall(warp, Reason::barrier,
          std::max(now + 1, released.at - std::min<Cycle>(released.at, core_->barrier_lead)));
    advance(number, now);
  });
}

void Processor::finish(int number, Cycle now) {
  Warp& warp = warps_[number];
  if (warp.in_flight > 0) {
    warp.hold = Warp::Hold::results;
    return;
  }
  warp.clock = std::max(warp.clock, now);
  release(sm_.barriers().leave(number, now), now);
  if (sm_.barriers().running_with(number) == 0)
    ended_slots_ |= std::uint64_t{1} << (number / stage_->block_warps);
}

}  // namespace bankmodel::timed
