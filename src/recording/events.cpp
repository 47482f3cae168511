#include "recording/events.hpp"

#include <bit>

#include "sass/accesses.hpp"

namespace bankmodel::recording {
namespace {

/// Above these bits, a shared address has its block's rank in the cluster.
constexpr std::uint32_t window_mask = 0xffffff;

void make_unpriced(Instruction& instruction, Action action, std::string_view why) {
  instruction.action = action;
  instruction.text = why;
}

/// A lane that only fills in zeros has no source.
void decode_source(const Event& low, const Event& high, Instruction& copy) {
  GlobalAccess& source = copy.global.emplace(GlobalAccess{copy.access.width, copy.access.mask});
  for (int lane = 0; lane < warp_size; ++lane) {
    source.addresses[lane] = (std::uint64_t{high.values[lane]} << 32U) | low.values[lane];
    if (source.addresses[lane] == 0) copy.zero_fill |= (LaneMask{1} << lane) & source.mask;
  }
}

void decode_access(std::span<const Event> events, const sass::Line* line, Instruction& instruction) {
  const Event& event = events.front();
  const std::optional<Access> coded = line != nullptr ? sass::shared_access(*line) : std::nullopt;
  Access& access = instruction.access = coded.value_or(Access{});
  constexpr std::array ops{Op::load, Op::store, Op::atomic, Op::ldmatrix, Op::stmatrix, Op::cp_async};
  if (!coded) access.op = ops.at(static_cast<std::size_t>(event.kind));
  if (!coded) (detail::is_matrix(access.op) ? access.matrices : access.width) = event.size;
  access.mask = event.mask;
  for (int lane = 0; lane < warp_size; ++lane) access.addresses[lane] = event.values[lane] & window_mask;
  if (line != nullptr) access.mask = sass::served_lanes(*line, access);
  if (!coded && (access.op == Op::atomic || (access.op == Op::cp_async && access.width == 16))) {
    make_unpriced(instruction, Action::unknown, "its cost depends on its opcode, which could not be read");
  } else if (event.kind == EventKind::copy && events.size() >= 3) {
    decode_source(events[1], events[2], instruction);
  }
}

}  // namespace

Instruction decode(std::span<const Event> events, const sass::Line* line) {
  const Event& event = events.front();
  Instruction instruction{.warp = event.warp, .block_index = event.block};
  if (event.kind == EventKind::barrier) {
    const std::uint32_t threads = event.values[std::countr_zero(event.mask) % warp_size];
    instruction.action = Action::barrier;
    instruction.barrier_id = event.size;
    if (threads >= warp_size) instruction.barrier_count = static_cast<int>(threads / warp_size);
    instruction.barrier_arrives_only = line != nullptr && line->has("ARV");
  } else if (event.kind == EventKind::wait) {
    instruction.action = Action::wait;
  } else if (event.kind > EventKind::copy) {
    make_unpriced(instruction, Action::not_modelled, sass::cluster_access);
  } else {
    decode_access(events, line, instruction);
  }
  return instruction;
}

}  // namespace bankmodel::recording
