#include <algorithm>
#include <memory>

#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/selection.hpp"

namespace bankmodel {
namespace {

struct SweepRequest {
  Input input;
  Output output;
  Selection selection;
  std::optional<int> warps;
  bool dependent = false;
};

Status run(const SweepRequest& arguments) {
  Picked picked = arguments.input.is_given()
                      ? pick(arguments.input.trace(), arguments.selection)
                      : Picked{{.arch = arguments.input.read_options().arch.value_or(find_arch())},
                               {.access = strided(Op::load, 4, 4)}};
  picked.instruction.dependent = picked.instruction.dependent || arguments.dependent;
  const Arch& arch = picked.launch.arch;
  arguments.output.print(
      sweep(picked.instruction, arch, arguments.warps.value_or(std::min(32, arch.max_warps))));
  return Status::done;
}

}  // namespace

void add_sweep(Command& program) {
  Command command = program.subcommand(
      "sweep", "Throughput against warp count for one access (without input: a contiguous 4-byte load)",
      {"bankmodel sweep --warps 9", "bankmodel sweep 'float4 v[32]' 'store v[lane]'"});
  const auto arguments = std::make_shared<SweepRequest>();
  arguments->input.add_options(command);
  arguments->output.add_options(command);
  add_selection_options(command, arguments->selection);
  command.option("--warps", "N", arguments->warps, "Go from 1 to this many warps (default: 32)");
  command.flag("--dependent", arguments->dependent, "Each load waits for the one before");
  command.action([arguments] { return run(*arguments); });
}

}  // namespace bankmodel
