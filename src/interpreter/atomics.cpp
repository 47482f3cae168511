// Atomics. Lanes take their turns from the lowest up.
#include "interpreter/addressing.hpp"
#include "interpreter/opcodes.hpp"
#include "interpreter/rounding.hpp"
#include "sass/accesses.hpp"

namespace bankmodel::sass {
namespace {

bool is_floating(const Step& step) {
  return std::ranges::any_of(step.line().modifiers, [](const std::string& modifier) {
    return modifier.find("F16") != std::string::npos || modifier.starts_with("F32") || modifier == "F64";
  });
}

/// The new contents of a word that held `old`. `data` is the first operand after the address.
std::uint64_t updated(const Step& step, Lane& lane, std::size_t data, std::uint64_t old) {
  const int bits = 8 * width_of(step.line());
  const auto read = [&](std::size_t operand) { return bits == 64 ? lane.pair(operand) : lane.u32(operand); };
  if (step.has("POPC")) return old + 1;
  const std::uint64_t value = read(data);
  if (step.has("CAS") || step.has("CAST")) return old == value ? read(data + 1) : old;
  if (is_floating(step))
    lane.add_doubt(step.blame_line("whose rounding depends on the order of the threads"));
  if (step.has("ADD")) return old + value;
  if (step.has("INC")) return old >= value ? 0 : old + 1;
  if (step.has("DEC")) return old == 0 || old > value ? value : old - 1;
  if (step.has("AND")) return old & value;
  if (step.has("OR")) return old | value;
  if (step.has("XOR")) return old ^ value;
  if (step.has("EXCH")) return value;
  if (!step.has("MIN") && !step.has("MAX")) lane.add_doubt(step.blame_line("which is not implemented"));
  const bool less = step.has("S32") || step.has("S64") ? sign_extended(value, bits) < sign_extended(old, bits)
                                                       : value < old;
  return less == step.has("MIN") ? value : old;
}

/// Whether another warp has used one of these words since the last barrier, so that timing decides who is
/// first.
bool races(const Step& step, const Addresses& addresses) {
  bool found = false;
  for_each_lane(addresses.lanes(Space::shared), [&](int lane) {
    int& user = step.block().atomic_users.try_emplace(addresses[lane], step.warp().number).first->second;
    if (user != step.warp().number) user = -1;
    found = found || user < 0;
  });
  return found;
}

void atomic(Step& step) {
  const std::size_t address = step.is_predicate(0) ? 2 : step.line().is(0, Operand::Kind::reg) ? 1 : 0;
  const bool returns = address > 0 && step.operand(address - 1).index != zero_register;
  const bool wide = width_of(step.line()) == 8;
  const bool spins = step.has("CAST");
  Addresses addresses(step, address);
  // A generic atomic that shared memory has no instruction for fails, and the code after it takes over.
  const bool is_native = !is_floating(step) && (!wide || spins || step.has("CAS") || step.has("EXCH"));
  const LaneMask refused = is_native ? 0 : addresses.drop(Space::shared);
  const LaneMask turned_away = addresses.lanes(Space::shared) & ~addresses.report_shared();
  const Cause race = races(step, addresses) && returns
                         ? step.blame_line("which warps reach in an order that only timing decides")
                         : known;
  if (race != known && spins) step.report_unknown("how often it is tried again", race);
  if (returns && addresses.lanes(Space::global) != 0)
    step.block().note("Global atomics return what they would if the blocks ran one after another.");
  step.each([&](Lane& lane) {
    const int number = lane.number();
    if (address > 1)
      lane.set(0, addresses.doubt(lane_bit(number)) != known
                      ? unknown_value(addresses.doubt())
                      : Value{detail::has_lane(refused, number) ? 0U : 1U});
    if (detail::has_lane(refused, number)) return;
    if (spins && detail::has_lane(turned_away, number) && addresses.doubt() == known &&
        step.doubt() == known) {
      wide ? lane.set_pair(address - 1, 0) : lane.set(address - 1, 0);
      return;
    }
    const std::uint64_t old = lane.use(addresses.load(number, 0, 4)) |
                              (wide ? std::uint64_t{lane.use(addresses.load(number, 4, 4))} << 32U : 0);
    Lane writer = lane;
    const std::uint64_t next = updated(step, writer, address + 1, old);
    for (int word = 0; word < (wide ? 2 : 1); ++word)
      addresses.store(number, 4 * word, 4,
                      writer.doubt() != known ? unknown_value(writer.doubt())
                                              : Value{static_cast<std::uint32_t>(next >> (32 * word))});
    // CAST returns whether it stored.
    const std::uint64_t result =
        spins ? static_cast<std::uint64_t>(old == (wide ? lane.pair(address + 1) : lane.u32(address + 1)))
              : old;
    if (!spins) lane.add_doubt(race);
    if (address > 0) wide ? lane.set_pair(address - 1, result) : lane.set(address - 1, result);
  });
}

}  // namespace

Family atomic_opcodes() { return {{"ATOM ATOMG ATOMS RED REDG", atomic, "*"}}; }

}  // namespace bankmodel::sass
