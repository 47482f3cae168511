// What a branch decides: the instructions between it and the place where all its paths meet again.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <vector>

#include "exec/program.hpp"

namespace bankmodel::sass {

struct Region {
  std::vector<std::size_t> lines;   ///< With those of the functions that they call.
  std::optional<std::size_t> join;  ///< Absent if the paths meet only at the kernel's end.
  /// If the branch only guards the compiler's routine for extreme operands of a division or a root: the lines
  /// that run for all others, in order.
  std::optional<std::vector<std::size_t>> usual;
};

/// Paths that end in a trap, as a failed assert does, are taken not to run.
class Flow {
 public:
  explicit Flow(const Program& program) : program_(&program) {}

  /// It holds the branch itself only if that is in a loop.
  const Region& decided_by(std::size_t branch);

  /// All that can run from `line` on, until its function returns.
  [[nodiscard]] std::vector<std::size_t> reachable_from(std::size_t line) const {
    return walk({line}, end());
  }

  /// Whether `line` lies in a function that the kernel calls.
  bool is_called(std::size_t line);

 private:
  [[nodiscard]] std::size_t end() const { return program_->operations.size(); }
  [[nodiscard]] std::vector<std::size_t> walk(std::vector<std::size_t> pending, std::size_t stop,
                                              bool into_calls = true) const;
  void find_joins();
  [[nodiscard]] std::optional<std::vector<std::size_t>> usual_way(std::size_t branch, std::size_t join) const;

  const Program* program_;
  std::vector<std::size_t> joins_;  // each line's immediate post-dominator
  std::vector<std::size_t> own_lines_;
  std::map<std::size_t, Region> regions_;
};

}  // namespace bankmodel::sass
