// An autotuner's inner loop: score 10,000 layouts of a 64 x 64 tile of halves against all of its accesses.
#include <bankmodel/batch.hpp>
#include <iostream>
#include <vector>

namespace {

using bankmodel::Access;
using bankmodel::Op;

/// A row is eight chunks of 16 bytes. Each of the low three bits of its number XORs a mask into the chunk's.
struct Layout {
  int padding = 0;  // chunks after each row
  int masks = 0;    // three octal digits

  [[nodiscard]] int address(int row, int chunk) const {
    for (int bit = 0; bit < 3; ++bit) chunk ^= (row >> bit & 1) * (masks >> (3 * bit) & 7);
    return 16 * ((row * (8 + padding)) + chunk);
  }
};

/// The tile is filled by 16-byte stores, and read by ldmatrix as the operand of an mma.
std::vector<Access> accesses_of(const Layout& layout) {
  std::vector<Access> accesses;
  for (int step = 0; step < 16; ++step) {
    accesses.push_back(make_access(
        Op::store, 16, [&](int lane) { return layout.address((4 * step) + (lane / 8), lane % 8); }));
    accesses.push_back(make_access(Op::ldmatrix, 4, [&](int lane) {
      return layout.address((step / 4 * 16) + (lane % 16), (step % 4 * 2) + (lane / 16));
    }));
  }
  return accesses;
}

int wavefronts_of(const Layout& layout) {
  const std::vector<Access> accesses = accesses_of(layout);
  std::vector<bankmodel::Cost> costs(accesses.size());
  count_batch(accesses, costs);
  int wavefronts = 0;
  for (const bankmodel::Cost& cost : costs) wavefronts += cost.wavefronts;
  return wavefronts;
}

}  // namespace

int main() {
  constexpr int layouts = 10'000;
  const int plain = wavefronts_of({});
  Layout best;
  int least = plain;
  for (int number = 1; number < layouts; ++number) {  // those with less padding come first
    const Layout layout{number / 512, number % 512};
    if (const int wavefronts = wavefronts_of(layout); wavefronts < least) {
      best = layout;
      least = wavefronts;
    }
  }
  std::cout << "best of " << layouts << " layouts: " << least << " wavefronts, down from " << plain
            << ", with padding " << best.padding << " and masks " << std::oct << best.masks << '\n';
}
