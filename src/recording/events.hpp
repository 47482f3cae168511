// From one event of a recording to an instruction.
#pragma once

#include <span>

#include "bankmodel/trace.hpp"
#include "recording/dump.hpp"
#include "sass/line.hpp"

namespace bankmodel::recording {

/// `events` starts with that event. `line` is its machine code; without it, what only that tells is unknown.
Instruction decode(std::span<const Event> events, const sass::Line* line);

}  // namespace bankmodel::recording
