#include <memory>

#include "cli/commands.hpp"
#include "cli/html.hpp"
#include "cli/input.hpp"
#include "cli/output.hpp"
#include "cli/simulate_options.hpp"

namespace bankmodel {
namespace {

struct CompareRequest {
  Input input;
  Output output;
  Html html;
  SimulateArguments simulation;
  std::optional<double> tolerance;
  std::string ncu;
};

Status run(CompareRequest& arguments) {
  arguments.html.prepare(arguments.input);
  const Comparison comparison = arguments.ncu.empty()
                                    ? compare(arguments.input.trace(), arguments.simulation.options())
                                    : compare_with_ncu(arguments.input.trace(), arguments.ncu);
  arguments.html.write(arguments.input);
  arguments.output.print(comparison);
  return report_failures(failures(comparison, arguments.tolerance));
}

}  // namespace

void add_compare(Command& program) {
  Command command = program.subcommand(
      "compare", "Set predictions beside the trace's measurements; exit with 1 if a count differs",
      {"bankmodel compare traces/h100.jsonl", "bankmodel compare measured.jsonl --tolerance 2",
       "bankmodel compare recorded.jsonl --ncu export.csv"});
  const auto arguments = std::make_shared<CompareRequest>();
  arguments->input.add_options(command);
  arguments->output.add_options(command, true);
  arguments->html.add_options(command);
  arguments->simulation.add_options(command);
  command.option("--ncu", "CSV", arguments->ncu, "Compare with this export of Nsight Compute instead");
  command.percentage("--tolerance", arguments->tolerance,
                     "Also exit with 1 if the mean error of a time is larger");
  command.action([arguments] { return run(*arguments); });
}

}  // namespace bankmodel
