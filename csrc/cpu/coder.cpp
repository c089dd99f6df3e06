#include "cpu/coder.h"

#include <cmath>
#include <random>

namespace imbfw {
namespace {

double quantile(std::span<double> values, double share) {
    const auto place = values.begin() + int64_t(share * values.size());
    std::nth_element(values.begin(), place, values.end());
    return *place;
}

}  // namespace

std::vector<int32_t> shuffled(int64_t count) {
    std::vector<int32_t> ids = counting_to(count);
    std::shuffle(ids.begin(), ids.end(), std::mt19937_64());
    return ids;
}

// Medians and quantiles, so that a few wild rows spoil only their own bounds.
Coder::Coder(const Points& points, std::span<const int32_t> sample)
    : centre(points.columns),
      fitted{centre.data(), 1, points.metric.kind == MetricKind::cosine, rounding_slack(points.columns)} {
    double& scale = fitted.scale;
    std::vector<double> column(sample.size()), spreads(sample.size());
    for (int64_t c = 0; c < points.columns; ++c) {
        for (size_t i = 0; i < sample.size(); ++i) {
            column[i] = points.value(sample[i], c);
            if (const Norm norm = points.norm(sample[i]); norm.squared > 0)
                column[i] = column[i] * norm.scale / std::sqrt(norm.squared);
        }
        std::vector<double> ordered = column;
        centre[c] = quantile(ordered, 0.5);
        for (size_t i = 0; i < sample.size(); ++i)
            spreads[i] = std::max(spreads[i], std::min(std::abs(column[i] - centre[c]), 0x1p1023));
    }
    std::erase(spreads, 0.0);
    if (!spreads.empty()) scale = unit_scale(quantile(spreads, 0.8));
    // Manhattan codes clip at 8 to 16 times the usual row's largest value.
    if (points.metric.kind == MetricKind::manhattan) scale /= unit_scale(largest_manhattan_code(points.columns)) * 8;
    // Finer than this, float64 rounding of the unit vectors leaves nothing to tell apart.
    if (fitted.cosine) scale = std::min(scale, 0x1p30);
}

Codes Coder::encode(CodeKind kind, const Points& source, std::span<const int32_t> rows,
                    const Executor& executor) const {
    const int64_t count = std::ssize(rows), words = words_per_row(kind, source.columns),
                  panels = ceil_div(count, panel_rows);
    Codes codes{kind, count, words, Buffer<uint32_t>(panels * words * panel_rows), std::vector<Panel>(panels)};
    executor.ranges(panels, grain_for(panel_rows * (source.columns + 64)), [&](int64_t begin, int64_t end) {
        const Buffer<float> placed(source.columns + widest_vector);
        for (int64_t index = begin; index < end; ++index) {
            Panel& panel = codes.panels[index];
            panel.words = &codes.storage[index * words * panel_rows];
            if (codes.rows_in(index) < panel_rows) std::fill_n(panel.words, words * panel_rows, 0);
            for (int slot = 0; slot < codes.rows_in(index); ++slot) {
                const int64_t position = index * panel_rows + slot, row = rows[position];
                if (position + 2 < count) source.prefetch(rows[position + 2]);
                const Norm norm = source.norm(row);
                source.with_row(row, [&](auto& typed, auto* values) {
                    typed.place(values, source.columns, fitted.transform(norm), placed.data());
                });
                source.kernels.screen.encode(kind, placed.data(), source.columns, panel, slot);
                panel.size[slot] += float(fitted.own_axis(norm) * (1 - 0x1p-20));
            }
        }
    });
    return codes;
}

}  // namespace imbfw
