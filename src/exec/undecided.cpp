#include "exec/undecided.hpp"

#include <algorithm>
#include <iterator>
#include <set>
#include <vector>

namespace bankmodel::sass {
namespace {

/// A function gives the stack pointer back as it found it.
constexpr int stack_pointer = 1;

void maybe_run(const Step& branch, const std::vector<std::size_t>& lines, LaneMask lanes, Cause cause) {
  Block& block = branch.block();
  const Program& program = *block.machine->program;
  const Slot stack = program.find_slot(stack_pointer);
  for (const std::size_t number : lines) {
    const Operation& operation = program.operations[number];
    for (const Result result : operation.results) {
      if (operation.is_needed && result.slot != no_slot && result.slot != stack)
        branch.warp().registers[result.slot].forget(lanes, cause);
    }
  }
  for (const std::size_t number : lines) {
    const Operation& operation = program.operations[number];
    if (!operation.if_undecided || !operation.is_needed) continue;
    Step step(block, branch.warp(), number, lanes);
    step.apply_guard();
    step.doubt_all(cause);
    if (step.lanes() == 0) continue;
    operation.if_undecided(step);
    // It may take a lock or wait for a flag, and what that orders is no longer in order.
    if (!operation.decides || (operation.stores == 0 && !operation.repeats)) continue;
    step.cluster().distrust_shared(cause);
    if (operation.accesses == Space::global) step.machine().global.forget(cause);
  }
}

}  // namespace

void skip_undecided(Step& step, Cause cause) {
  Flow& flow = step.machine().flow;
  const Region& region = flow.decided_by(step.number());
  if (!region.usual) {
    step.observe_unknown("a branch", cause);
  } else if (step.observer() != nullptr) {
    step.observer()->on_usual_way(step.warp_in_cluster(), *region.usual);
  }
  const LaneMask lanes = step.path_lanes();
  if (region.join) {
    maybe_run(step, region.lines, lanes, cause);
    step.divert(lanes, {*region.join, lanes});
    return;
  }
  // The warp's other paths might have met these lanes again, so what they do is unknown too.
  std::set<std::size_t> lines(region.lines.begin(), region.lines.end());
  for (const Path& path : step.warp().paths) {
    if (path.lanes == lanes) continue;
    std::ranges::copy(
        flow.is_called(path.line) ? step.machine().program->reachable : flow.reachable_from(path.line),
        std::inserter(lines, lines.end()));
  }
  const LaneMask alive = step.warp().alive();
  maybe_run(step, {lines.begin(), lines.end()}, alive, cause);
  step.divert(alive, {});
}

}  // namespace bankmodel::sass
