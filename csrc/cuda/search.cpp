#include "cuda/search.h"

#include <algorithm>

#include "cpu/coder.h"
#include "cuda/nearest.cuh"
#include "errors.h"

namespace imbfw::cuda {
namespace {

constexpr int64_t sample_share = 4;  // limits come from a quarter of the rows, and admit about 4k candidates
constexpr int64_t blocks_wanted = 1024, most_tiles_per_block = 32;

template <class Visit> auto with_code(MetricKind kind, Visit visit) {
    return kind == MetricKind::manhattan ? visit(FloatCode{}) : visit(DotCode{});
}

template <class Code>
HeldCodes encode(Rows rows, const Frame& frame, const int32_t* order, int64_t first, int64_t count, int tile,
                 const Stream& stream) {
    const int64_t slots = ceil_div(count, tile) * tile,
                  slices = ceil_div(rows.columns, Code::quad_columns * slice_quads);
    HeldCodes codes{stream.allocate<Quad>(slots * slices * slice_quads), stream.allocate<Facts>(slots), {}};
    codes.view = {codes.quads.get(), codes.facts.get(), slots, slices};
    stream.for_each(Encode<Code>{rows, frame, order, first, count, codes.view});
    return codes;
}

int64_t group_sets(int64_t k) { return ceil_div(3 * k, Minima::set_groups); }
int64_t list_capacity(int64_t k, int64_t rows) { return std::min(rows, 4 * sample_share * k + 1000); }

// Fills `lists` for the queries [first, first + count).
template <class Code>
void screen(const Codes& rows, const Frame& frame, const SelectNearest& job, int64_t count, const Stream& stream) {
    const HeldCodes queries =
        encode<Code>(job.computer.queries, frame, nullptr, job.first_query, count, tile_queries, stream);
    const int64_t slots = queries.view.slots, all_tiles = rows.slots / tile_rows, sets = group_sets(job.k);
    const auto tiles = [&](int64_t row_tiles, int64_t multiple) {
        const int64_t parts =
            std::max(ceil_div(row_tiles, most_tiles_per_block), ceil_div(blocks_wanted, slots / tile_queries));
        return Tiles<Code>{{},
                           queries.view,
                           rows,
                           row_tiles,
                           std::min(row_tiles, ceil_div(parts, multiple) * multiple),
                           job.self,
                           float(job.computer.points.columns + 32) * 0x1p-23f};
    };

    const Memory<uint32_t> bits = stream.allocate<uint32_t>(sets * Minima::set_groups * slots);
    const Memory<float> limits = stream.allocate<float>(slots);
    const Minima minima{bits.get(), sets};
    stream.fill(bits.get(), sets * Minima::set_groups * slots, 0xff);
    const BoundGroups<Code> bound{tiles(std::min(all_tiles, std::max(all_tiles / sample_share, sets)), sets), minima};
    stream.launch(bound, bound.blocks());
    stream.for_each(SetLimits{minima, frame, job.k, count, slots, limits.get()});

    stream.fill(job.lists.counts, slots, 0);
    const ListCandidates<Code> list{tiles(all_tiles, 1), limits.get(), job.lists};
    stream.launch(list, list.blocks());
}

}  // namespace

Points::Points(Rows given, MetricKind kind, const char* name, const Stream& stream) : rows(given) {
    if (kind == MetricKind::cosine) norms = stream.allocate<Norm>(rows.count);
    rows.norms = norms.get();
    const Memory<Count> fault = stream.allocate<Count>(1);
    stream.fill(fault.get(), 1, 0xff);
    stream.for_each(ScanRows{rows, fault.get()});
    if (const Count row = stream.read(fault.get()); row != ~Count{0}) refuse_row(name, int64_t(row));
}

Index::Index(Rows x, MetricKind kind, const Kernels& kernels, const Stream& stream)
    : kind(kind), points(x, kind, "x", stream) {
    if (x.columns > most_coded_columns) return;
    const std::vector<int32_t> order = shuffled(x.count),
                               sample = counting_to(std::min<int64_t>(x.count, frame_sample));

    const int64_t row_bytes = x.columns * (x.wide ? 8 : 4);
    const Buffer<char> copied(sample.size() * row_bytes);
    for (const int32_t i : sample)
        stream.copy(&copied[i * row_bytes], static_cast<const char*>(x.values) + order[i] * row_bytes, row_bytes);
    imbfw::Rows on_host{std::ssize(sample), x.columns};
    if (x.wide)
        on_host.float64 = reinterpret_cast<const double*>(copied.data());
    else
        on_host.float32 = reinterpret_cast<const float*>(copied.data());
    const Coder coder(imbfw::Points(on_host, {kind, 0}, kernels, "x", {1, nullptr}), sample);
    frame = coder.frame();
    centre = stream.upload(frame.centre, x.columns);
    frame.centre = centre.get();

    const Memory<int32_t> slots = stream.upload(order.data(), x.count);
    codes = with_code(kind, [&]<class Code>(Code) {
        return encode<Code>(points.rows, frame, slots.get(), 0, x.count, tile_rows, stream);
    });
    stream.read(codes.facts.get());  // waits, as searches may come on other streams
}

int64_t Index::search(const Rows* given, int64_t k, double* distances, int64_t* indices, const Stream& stream) const {
    const Points queries = given ? Points(*given, kind, "queries", stream) : points;
    const int64_t total = queries.rows.count, capacity = list_capacity(k, points.rows.count);
    const int64_t bytes_each =
        4 * (capacity + group_sets(k) * Minima::set_groups) + codes.view.slices * slice_quads * sizeof(Quad);
    const int64_t chunk = ceil_div(std::min(total, stream.scratch_bytes / bytes_each + 1), tile_queries) * tile_queries;
    const bool screened = codes.quads && 4 * k <= points.rows.count;
    const Memory<int32_t> rows = screened ? stream.allocate<int32_t>(chunk * capacity) : nullptr;
    const Memory<uint32_t> counts = screened ? stream.allocate<uint32_t>(chunk) : nullptr;

    const Memory<Count> measured = stream.allocate<Count>(1);
    stream.fill(measured.get(), 1, 0);

    const DistanceComputer computer{kind, points.rows, queries.rows};
    const Candidates lists{rows.get(), counts.get(), capacity};
    Count pairs = 0;
    for (int64_t first = 0; first < total; first += chunk) {
        const SelectNearest job{{}, computer, !given, k, first, lists, distances, indices, measured.get()};
        const int64_t count = std::min(chunk, total - first);
        if (screened) with_code(kind, [&]<class Code>(Code) { screen<Code>(codes.view, frame, job, count, stream); });
        stream.launch(job, count);
        pairs = stream.read(measured.get());
        stream.poll();
    }
    return int64_t(pairs);
}

void all_distances(Rows x, Rows queries, MetricKind kind, double* block, const Stream& stream) {
    const Points points(x, kind, "x", stream), asking(queries, kind, "queries", stream);
    stream.for_each(MeasureAll{{kind, points.rows, asking.rows}, block});
    if (queries.count > 0) stream.read(block);
}

}  // namespace imbfw::cuda
