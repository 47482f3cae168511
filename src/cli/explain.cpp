#include <memory>

#include "cli/commands.hpp"
#include "cli/html.hpp"
#include "cli/output.hpp"
#include "cli/selection.hpp"

namespace bankmodel {

void add_explain(Command& program) {
  struct Arguments {
    Input input;
    Output output;
    Html html;
    Selection selection;
  };
  Command command = program.subcommand("explain", "Show which lanes of one access collide, and why",
                                       {"bankmodel explain 'float tile[32][32]' 'tile[lane][0]'",
                                        "bankmodel explain traces/mma_operand.json --site ldmatrix"});
  const auto arguments = std::make_shared<Arguments>();
  arguments->input.add_options(command);
  arguments->output.add_options(command);
  arguments->html.add_options(command);
  add_selection_options(command, arguments->selection);
  command.action([arguments] {
    arguments->html.prepare(arguments->input);
    const Picked picked = pick(arguments->input.trace(), arguments->selection);
    arguments->html.write(arguments->input);
    Explanation explanation = explain(picked.instruction, picked.launch);
    explanation.notes.insert(explanation.notes.end(), picked.notes.begin(), picked.notes.end());
    arguments->output.print(explanation);
    return Status::done;
  });
}

}  // namespace bankmodel
