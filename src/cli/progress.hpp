// A line on a terminal that shows how far a long run has come.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

namespace bankmodel {

/// Takes how many of `total` `units` are done; `total` is 0 if unknown. It is empty if standard error is no
/// terminal.
std::function<void(std::uint64_t)> progress_line(const std::string& units, std::uint64_t total);

/// Before anything else is printed.
void clear_progress();

}  // namespace bankmodel
