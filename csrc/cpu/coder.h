// Turns dense rows into panels of codes, in a frame fitted to one set of points.
#pragma once

#include <span>

#include "cpu/buffer.h"
#include "cpu/points.h"

namespace imbfw {

// Slot s, counted across the panels, holds the s-th of the rows that were coded.
struct Codes {
    CodeKind kind;
    int64_t count, words;
    Buffer<uint32_t> storage;
    std::vector<Panel> panels;

    int rows_in(int64_t panel) const { return int(std::min<int64_t>(panel_rows, count - panel * panel_rows)); }
    uint64_t present_in(int64_t panel) const { return ~uint64_t{0} >> (panel_rows - rows_in(panel)); }  // a bit per row
};

// The same on every call. Screens take rows in this order, so that no order of the data can slow them.
std::vector<int32_t> shuffled(int64_t count);

class Coder {
public:
    // `sample` picks the rows that the frame is fitted to.
    Coder(const Points& points, std::span<const int32_t> sample);

    Codes encode(CodeKind kind, const Points& source, std::span<const int32_t> rows, const Executor& executor) const;

    const Frame& frame() const { return fitted; }

private:
    Buffer<double> centre;
    Frame fitted;
};

}  // namespace imbfw
