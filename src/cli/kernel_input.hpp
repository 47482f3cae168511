// The options that say how to run a kernel.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "bankmodel/kernel.hpp"
#include "cli/command.hpp"

namespace bankmodel {

class KernelInput {
 public:
  void add_options(Command& command);

  [[nodiscard]] bool is_given() const;

  /// All but the architecture, the compiler's flags and the progress. `block` is the value of --block.
  [[nodiscard]] KernelOptions options(const std::string& block) const;

 private:
  KernelOptions options_;
  std::string grid_;
  std::optional<std::uint64_t> max_steps_;
};

}  // namespace bankmodel
