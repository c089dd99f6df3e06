// The coordinates in which screens compare rows, and what a length there says about the exact distance.
#pragma once

#include "distance.h"

namespace imbfw {

constexpr int64_t most_coded_columns = 1 << 20;  // the error bounds assume it
constexpr int frame_sample = 31;                 // rows that a frame is fitted to

// A row is placed at (row - centre) * scale, under cosine after being taken to unit length. Any centre and scale are
// correct; good ones make the bounds tight.
struct Frame {
    const double* centre;
    double scale;
    bool cosine;
    double slack;  // rounding_slack of the columns

    struct Transform {
        const double* centre;
        double scale, coarse, fine;
        IMBFW_SHARED double operator()(double value, int64_t column) const {
            return (value * coarse * fine - centre[column]) * scale;
        }
    };

    IMBFW_SHARED Transform transform(Norm norm) const {
        return {centre, scale, cosine ? norm.scale : 1, cosine && norm.squared > 0 ? 1 / sqrt(norm.squared) : 1};
    }

    // A zero row is at right angles to all: a unit vector along an axis of its own, which adds to its squared length.
    IMBFW_SHARED double own_axis(Norm norm) const { return cosine && norm.squared == 0 ? scale * scale : 0; }

    // A pair whose exact distance is at most `radius` has a lower bound strictly below this.
    IMBFW_SHARED float reach(double radius) const {
        const double length = cosine ? sqrt(2 * (radius + slack)) + slack : radius * (1 + slack) + 0x1p-1070;
        return float(length * scale * (1 + 0x1p-20) + 0x1p-100);
    }

    // A pair with this upper bound has an exact distance of at most the result.
    IMBFW_SHARED double radius(float bound) const {
        const double length = bound * (1 + 0x1p-20) / scale;
        return cosine ? (length + slack) * (length + slack) / 2 + slack : length * (1 + slack) + 0x1p-1070;
    }
};

}  // namespace imbfw
