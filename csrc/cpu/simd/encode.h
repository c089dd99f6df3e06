// Quantises a row and measures what that cost. Float32 rounding is covered by the margins added to `error`.
#pragma once

#include "cpu/codes.h"
#include "cpu/simd/vector.h"

namespace imbfw {
namespace {

// `placed` is padded with zeros to a whole vector.
template <class T> void place(const T* row, int64_t columns, Frame::Transform transform, float* placed) {
    store(placed + columns / lanes * lanes, Floats{});
    for (int64_t i = 0; i < columns; ++i) placed[i] = float(transform(row[i], i));
}

template <class Code>
IMBFW_SHARED void store_codes(Floats codes, int64_t column, int64_t words, Panel& panel, int slot) {
    constexpr int per_word = 4 / sizeof(Code);
    typedef Code Narrow __attribute__((vector_size(lanes * sizeof(Code))));
    uint32_t packed[lanes / per_word];
    store(packed, __builtin_convertvector(__builtin_convertvector(codes, Ints), Narrow));
    for (int64_t i = 0, word = column / per_word; i < lanes / per_word && word < words; ++i, ++word)
        panel.words[word * panel_rows + slot] = packed[i];
}

IMBFW_SHARED int32_t exact_total(Ints values) {
    int32_t sum = 0;
    for (int lane = 0; lane < lanes; ++lane) sum += values[lane];
    return sum;
}

// The relative error of a float32 sum over the columns, with room to spare.
IMBFW_SHARED float sum_slack(int64_t columns) { return float(columns + 32) * 0x1p-23f; }

// A row too far out to code gets an infinite error, so that it passes every screen.
void encode_unknown(int64_t words, Panel& panel, int slot) {
    for (int64_t word = 0; word < words; ++word) panel.words[word * panel_rows + slot] = 0;
    panel.error[slot] = HUGE_VALF;
    panel.size[slot] = panel.step[slot] = panel.start[slot] = 0;
}

template <class Code> void encode_for_dot(const float* placed, int64_t columns, int64_t words, Panel& panel, int slot) {
    Floats tops{}, squares{};
    for (int64_t i = 0; i < columns; i += lanes) {
        tops = larger(tops, magnitude(load(placed + i)));
        squares = multiply_add(load(placed + i), load(placed + i), squares);
    }
    const float top = fold(tops, larger), length = __builtin_sqrtf(total(squares));
    if (!(top < 0x1p40f)) return encode_unknown(words, panel, slot);
    // A code no longer than 2^15.5 keeps every dot product within int32.
    const float step = greater(greater(top / (sizeof(Code) == 1 ? 127 : 32000), length / 32000), 0x1p-50f),
                inverse = 1 / step;
    Floats residues{};
    Ints sums{}, code_squares{};
    for (int64_t i = 0; i < columns; i += lanes) {
        const Floats codes = rounded(load(placed + i) * inverse), residue = load(placed + i) - codes * step;
        const Ints whole = __builtin_convertvector(codes, Ints);
        residues = multiply_add(residue, residue, residues);
        sums += whole;
        code_squares += whole * whole;
        store_codes<Code>(codes, i, words, panel, slot);
    }
    panel.error[slot] = __builtin_sqrtf(total(residues)) * (1 + sum_slack(columns)) + length * 0x1p-21f + 0x1p-45f;
    panel.size[slot] = float(exact_total(code_squares)) * step * step * (1 - 0x1p-20f);
    panel.step[slot] = step;
    panel.start[slot] = uint32_t(-exact_total(sums)) * 128;
}

void encode_for_minimum(const float* placed, int64_t columns, int64_t words, Panel& panel, int slot) {
    const Floats edge = splat(largest_manhattan_code(columns));
    Floats residues{}, excesses{}, magnitudes{};
    Ints sums{};
    for (int64_t i = 0; i < columns; i += lanes) {
        const Floats clipped = smaller(larger(load(placed + i), -edge), edge), codes = rounded(clipped);
        residues += magnitude(clipped - codes);
        excesses += magnitude(load(placed + i) - clipped);
        magnitudes += magnitude(codes);
        sums += __builtin_convertvector(codes, Ints);
        store_codes<int16_t>(codes, i, words, panel, slot);
    }
    const float residue = total(residues), excess = total(excesses);
    if (!(excess < 0x1p100f)) return encode_unknown(words, panel, slot);
    panel.error[slot] = residue + (residue + excess) * sum_slack(columns) + total(magnitudes) * 0x1p-20f + 0x1p-45f;
    panel.size[slot] = float(exact_total(sums));
    panel.step[slot] = excess;
}

void encode(CodeKind kind, const float* placed, int64_t columns, Panel& panel, int slot) {
    const auto encoder = kind == CodeKind::dot8    ? encode_for_dot<int8_t>
                         : kind == CodeKind::dot16 ? encode_for_dot<int16_t>
                                                   : encode_for_minimum;
    encoder(placed, columns, words_per_row(kind, columns), panel, slot);
}

}  // namespace
}  // namespace imbfw
