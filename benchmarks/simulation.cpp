#include "bankmodel/simulation.hpp"

#include <fmt/format.h>

#include "benchmarks.hpp"

namespace bankmodel {

void time_simulation(double baseline_rate) {
  constexpr int warps = 16;
  constexpr std::uint64_t rounds = 2000;
  const std::vector<Access> mixed = make_accesses(warps * 8, true);
  const auto time = [&](std::string_view name, const std::function<void(Instruction&)>& change,
                        std::optional<Instruction> between = {}, int latency = 0) {
    Launch launch{.block = std::array{warps * warp_size, 1, 1}};
    launch.arch.timing.return_latency += latency;
    const Trace trace = [&](TraceSink& sink) {
      sink.begin_launch(launch);
      sink.begin_group(rounds);
      for (std::size_t number = 0; number < mixed.size(); ++number) {
        Instruction instruction{.access = mixed[number], .warp = number % warps};
        change(instruction);
        sink.instruction(instruction);
        if (between) sink.instruction((between->warp = instruction.warp, *between));
      }
      sink.end_group();
      sink.end_launch();
    };
    const double rate =
        static_cast<double>(rounds * mixed.size() * (between ? 2 : 1)) / seconds(5, [&] { simulate(trace); });
    fmt::print("  {:<24} {:>12.1f} {:>12.1f}\n", name, rate / 1e6, rate / baseline_rate);
  };
  const auto unchanged = [](Instruction& /*instruction*/) {};
  const auto chained = [](Instruction& instruction) {
    instruction.access.op = Op::load;
    instruction.dependent = true;
  };
  fmt::print("{:<26} {:>12} {:>12}\n", "simulating instructions", "million/s", "x baseline");
  time("random accesses", unchanged);
  time("conflict-free loads", [](Instruction& instruction) { instruction.access = strided(Op::load, 4, 4); });
  time("32-way conflicts", [](Instruction& instruction) { instruction.access = strided(Op::load, 4, 128); });
  time("dependent loads", chained);
  time("the same, latency 1,000", chained, std::nullopt, 1000);
  time("delays of a million", unchanged, Instruction{.action = Action::delay, .delay_cycles = 1'000'000});
  time("barriers", unchanged, Instruction{.action = Action::barrier});
  fmt::print("\n");
}

}  // namespace bankmodel
