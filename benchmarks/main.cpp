#include <iostream>

#include "benchmarks.hpp"

int main() try {
  using namespace bankmodel;
  time_simulation(time_counting());
  time_reading();
  time_scaling();
  time_search();
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
