#include "timing/sm/bank_pipe.hpp"

#include <algorithm>
#include <utility>

namespace bankmodel {

BankPipe::BankPipe(const Timing& timing, SmEvents events)
    : timing_(timing),
      events_(std::move(events)),
      waiting_(timing.sm_queue),
      outbound_(timing.sm_queue),
      slots_(timing.bank_slots),
      returning_(timing.sm_queue + timing.return_latency + 1),
      load_credits_(timing.sm_queue),
      store_credits_(timing.sm_queue) {}

void BankPipe::accept(Request request, Cycle now) {
  const int beats = request.demand->store_beats;
  dispatch_free_ = now + timing_.dispatch_interval;
  if (beats > 0) store_bus_free_ = now + beats + request.demand->bus_gap;
  // A load's address takes a beat from the store that is on the bus.
  if (beats == 0 && store_bus_free_ > now) ++store_bus_free_;
  entries_ += request.demand->is_outbound ? 0 : 1;
  stored_ += beats;
  load_.store_bus += beats + request.demand->bus_gap;
  request.order = load_.instructions++;
  request.fence = fence_;
  // A store's data follows it by one operand's read.
  request.due = now + (beats > 0 ? beats + timing_.operand_cycles : 1);
  (request.demand->is_outbound ? outbound_ : waiting_).push(request);
  events_.emit(request, Stage::dispatched, now);
}

bool BankPipe::tick(Cycle now, std::vector<Request>& completed) {
  for (std::optional<Request>& slot : slots_) {
    if (!slot || slot->due > now) continue;
    leave_banks(*slot, now, completed);
    slot.reset();
  }
  while (!returning_.empty() && returning_[0].due <= now) complete(returning_.take(), now, completed);
  for (Ring<Credit>* credits : {&load_credits_, &store_credits_}) {
    for (; !credits->empty() && (*credits)[0].due <= now; --entries_) stored_ -= credits->take().store_beats;
  }
  return enter_banks(now);
}

void BankPipe::leave_banks(Request request, Cycle now, std::vector<Request>& completed) {
  const Demand& demand = *request.demand;
  events_.emit(request, Stage::left_banks, now);
  if (demand.return_beats == 0) {
    if (!demand.is_outbound) store_credits_.push({now + timing_.credit_latency, demand.store_beats});
    complete(request, now, completed);
    return;
  }
  return_bus_free_ = std::max(return_bus_free_, now) + demand.return_beats;
  load_.return_bus += demand.return_beats;
  load_credits_.push({return_bus_free_ + timing_.credit_latency, demand.store_beats});
  request.due = return_bus_free_ + timing_.return_latency;
  returning_.push(request);
}

void BankPipe::complete(const Request& request, Cycle now, std::vector<Request>& completed) const {
  events_.emit(request, Stage::done, now);
  completed.push_back(request);
}

/// A warp's accesses go through the banks one at a time and in order; other warps' may pass them.
bool BankPipe::may_enter(const Request& request, int place) const {
  const auto holds_back = [&](const Request& other) {
    if (other.demand->is_outbound) return request.demand->is_outbound;
    return other.warp == request.warp || other.order < request.fence;
  };
  for (int earlier = 0; earlier < place; ++earlier) {
    if (holds_back(waiting_[earlier])) return false;
  }
  return std::ranges::none_of(slots_,
                              [&](const std::optional<Request>& slot) { return slot && holds_back(*slot); });
}

bool BankPipe::enter_banks(Cycle now) {
  const auto slot = std::ranges::find(slots_, false, &std::optional<Request>::has_value);
  if (slot == slots_.end()) return false;
  const auto number = static_cast<std::size_t>(slot - slots_.begin());
  if (!outbound_.empty() && outbound_[0].due <= now && may_enter(outbound_[0], 0)) {
    occupy(number, outbound_.take(), now);
    return true;
  }
  const int window = std::min(waiting_.size(), timing_.reorder_window);
  for (int place = 0, span = 0; place < window && waiting_[place].due <= now; ++place) {
    // A wide store takes a place in the window for each of its registers.
    span += std::max(1, waiting_[place].demand->store_beats);
    if (place > 0 && span > timing_.reorder_window) break;
    if (!may_enter(waiting_[place], place)) continue;
    occupy(number, waiting_.take(place), now);
    return true;
  }
  return false;
}

void BankPipe::lend(Cycle cycles, Cycle now) {
  repay(now);
  lent_ += cycles;
}

/// With the time for which the slots have stood idle.
void BankPipe::repay(Cycle now) {
  Cycle idle = (now * slots_.size()) - load_.bank_cycles;
  for (const std::optional<Request>& slot : slots_) idle += slot && slot->due > now ? slot->due - now : 0;
  lent_ -= std::min(lent_, idle - std::exchange(idle_, idle));
}

Cycle BankPipe::take_lent(Cycle now) {
  // Stores wait in L1 for idle time, until this much is owed.
  constexpr Cycle patience = 64;
  if (lent_ > patience) repay(now);
  return lent_ > patience ? std::exchange(lent_, patience) - patience : 0;
}

void BankPipe::occupy(std::size_t slot, const Request& request, Cycle now) {
  const Demand& demand = *request.demand;
  // An access with no active lane still takes a turn.
  const Cycle cycles =
      (static_cast<Cycle>(std::max(1, demand.wavefronts)) * timing_.wavefront_cycles) + take_lent(now);
  slots_[slot].emplace(request).due = now + cycles;
  demand.is_outbound ? load_.outbound += cycles : load_.wavefronts += demand.wavefronts;
  load_.bank_cycles += cycles;
  events_.emit(request, Stage::entered_banks, now, static_cast<int>(slot));
}

Cycle BankPipe::next_event(Cycle now) const {
  Cycle next = never;
  consider(next, dispatch_free_, now);
  consider(next, store_bus_free_, now);
  for (const std::optional<Request>& slot : slots_) {
    if (slot) consider(next, slot->due, now);
  }
  for (int place = 0; place < std::min(waiting_.size(), timing_.reorder_window); ++place)
    consider(next, waiting_[place].due, now);
  if (!outbound_.empty()) consider(next, outbound_[0].due, now);
  if (!returning_.empty()) consider(next, returning_[0].due, now);
  if (!load_credits_.empty()) consider(next, load_credits_[0].due, now);
  if (!store_credits_.empty()) consider(next, store_credits_[0].due, now);
  return next;
}

}  // namespace bankmodel
