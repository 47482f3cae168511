// Each of these adds one subcommand, in the file of that name. `kernel` is in analyze.cpp.
#pragma once

#include "cli/command.hpp"

namespace bankmodel {

void add_analyze(Command& program);
void add_kernel(Command& program);
void add_record(Command& program);
void add_explain(Command& program);
void add_fix(Command& program);
void add_simulate(Command& program);
void add_sweep(Command& program);
void add_compare(Command& program);
void add_measure(Command& program);
void add_suite(Command& program);
void add_expand(Command& program);
void add_arch(Command& program);

}  // namespace bankmodel
