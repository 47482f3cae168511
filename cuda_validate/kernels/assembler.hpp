// From PTX to machine code, with the toolkit's ptxas.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "kernels/ptx.hpp"

namespace bankmodel::gpu {

/// A program of the CUDA Toolkit: the installed one, or else that of the toolkit this was built with.
std::optional<std::filesystem::path> find_tool(const std::string& name);

class Assembler {
 public:
  /// Throws `Error` if there is no ptxas.
  explicit Assembler(const Target& target);

  /// Such as "13.0.88".
  [[nodiscard]] std::string version() const;

  /// Assembles those of `kernels` that are new, on all cores.
  void prepare(const std::vector<const Kernel*>& kernels);

  const std::string& cubin(const Kernel& kernel);

 private:
  [[nodiscard]] std::string assemble(const std::string& ptx) const;

  std::string ptxas_;
  int capability_;
  std::map<std::string, std::string> cubins_;  // by PTX
};

}  // namespace bankmodel::gpu
