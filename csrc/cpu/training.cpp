#include "cpu/training.h"

#include <vector>

#include "cpu/buffer.h"

namespace imbfw {
namespace {

// Weight decay drives unused weights through the denormal range, where arithmetic can be a hundred times slower.
class FlushDenormals {
public:
    FlushDenormals() { set(saved | flush); }
    ~FlushDenormals() { set(saved); }

private:
#if defined(__x86_64__)
    static constexpr uint64_t flush = 0x8040;
    static uint64_t get() { return __builtin_ia32_stmxcsr(); }
    static void set(uint64_t mode) { __builtin_ia32_ldmxcsr(unsigned(mode)); }
#elif defined(__aarch64__)
    static constexpr uint64_t flush = 1 << 24;
    static uint64_t get() {
        uint64_t mode;
        asm volatile("mrs %0, fpcr" : "=r"(mode));
        return mode;
    }
    static void set(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
    static constexpr uint64_t flush = 0;
    static uint64_t get() { return 0; }
    static void set(uint64_t) {}
#endif
    const uint64_t saved = get();
};

constexpr int64_t block_rows = 96;  // a whole number of register tiles on every instruction set

float* thread_scratch(size_t count) {
    thread_local Buffer<float> scratch;
    if (scratch.size() < count) scratch = Buffer<float>(count);
    return scratch.data();
}

template <class Body> void flushed_ranges(const Executor& executor, int64_t items, int64_t grain, const Body& body) {
    executor.ranges(items, grain, [&](int64_t begin, int64_t end) {
        const FlushDenormals flush;
        body(begin, end);
    });
}

// Calls body(begin, end) on ranges of rows that hold about equal work.
template <class Body> void balanced_rows(const Executor& executor, const Csr& matrix, int64_t width, const Body& body) {
    constexpr int64_t row_cost = 4;  // in entries
    const auto first_row_from = [&](int64_t cost) {
        const auto before = [&](const int64_t& start) { return start + row_cost * (&start - matrix.indptr) < cost; };
        return std::partition_point(matrix.indptr, matrix.indptr + matrix.rows, before) - matrix.indptr;
    };
    const int64_t cost = matrix.indptr[matrix.rows] + row_cost * matrix.rows;
    flushed_ranges(executor, cost, 4 * grain_for(width + 64),
                   [&](int64_t begin, int64_t end) { body(first_row_from(begin), first_row_from(end)); });
}

// sums [size] = Σ over slabs of rows of what fill(begin, end, partial) writes.
template <class Fill>
void sum_over_slabs(const Training& training, int64_t rows, int64_t least_rows, int64_t size, float* sums,
                    const Fill& fill) {
    const int64_t most_slabs = std::clamp<int64_t>((1 << 22) / (size + 1), 8, 64);
    const int64_t slab_rows = block_rows * ceil_div(std::max(least_rows, ceil_div(rows, most_slabs)), block_rows);
    const int64_t slabs = ceil_div(rows, slab_rows);
    const Buffer<float> partials(slabs * size);
    flushed_ranges(training.executor, rows, slab_rows,
                   [&](int64_t begin, int64_t end) { fill(begin, end, &partials[begin / slab_rows * size]); });
    const FlushDenormals flush;
    training.kernels.column_sums(partials.data(), slabs, size, sums);
}

void transpose(const float* matrix, int64_t rows, int64_t columns, float* out) {
    for (int64_t top = 0; top < rows; top += 16)
        for (int64_t column = 0; column < columns; ++column)
            for (int64_t row = top; row < std::min(top + 16, rows); ++row)
                out[column * rows + row] = matrix[row * columns + column];
}

bool changes_input(const Activation& activation) { return activation.relu || activation.dropout.threshold; }

// Some rows of the activated input, valid until this thread asks for more.
const float* activated(const LayerKernels& kernels, const Linear& layer, int64_t top, int64_t rows) {
    const float* x = layer.x + top * layer.inputs;
    if (!changes_input(layer.activation)) return x;
    float* block = thread_scratch(rows * layer.inputs);
    kernels.activate(layer.activation, top * layer.inputs, rows * layer.inputs, x, x, block);
    return block;
}

// Calls kernel(begin, end, work) over the rows of the matrix.
template <class Kernel>
void attention_pass(const Executor& executor, const Csr& matrix, const Attention& attention, float* softmax,
                    const Kernel& kernel) {
    std::vector<int32_t> head_of_column(attention.heads * attention.width);
    for (size_t column = 0; column < head_of_column.size(); ++column)
        head_of_column[column] = int32_t(column / attention.width);
    balanced_rows(executor, matrix, 128 + std::ssize(head_of_column), [&](int64_t begin, int64_t end) {
        int64_t longest = 0;
        for (int64_t row = begin; row < end; ++row)
            longest = std::max(longest, matrix.indptr[row + 1] - matrix.indptr[row]);
        kernel(begin, end, AttentionWork{head_of_column.data(), softmax, thread_scratch(2 * widest_vector * longest)});
    });
}

}  // namespace

void Training::sparse_product(const Csr& matrix, Dropout dropout, const float* dense, int64_t width, const float* bias,
                              float* out) const {
    prefer_huge_pages(out, matrix.rows * width * sizeof(float));
    balanced_rows(executor, matrix, width, [&](int64_t begin, int64_t end) {
        kernels.sparse_product(matrix, begin, end, dropout, dense, width, bias, out);
    });
}

void Training::column_sums(const float* dense, int64_t rows, int64_t width, float* sums) const {
    sum_over_slabs(*this, rows, grain_for(width + 16), width, sums, [&](int64_t begin, int64_t end, float* partial) {
        kernels.column_sums(dense + begin * width, end - begin, width, partial);
    });
}

void Training::linear(const Linear& layer, const float* bias, float* out) const {
    prefer_huge_pages(out, layer.rows * layer.outputs * sizeof(float));
    flushed_ranges(executor, layer.rows, block_rows, [&](int64_t top, int64_t end) {
        kernels.dense_product({end - top, layer.inputs, layer.outputs, activated(kernels, layer, top, end - top),
                               layer.inputs, 1, layer.weight, bias, 0, out + top * layer.outputs});
    });
}

// Both products run along the inputs, which fill the vectors even when there are only a few outputs.
void Training::linear_gradients(const Linear& layer, const float* given, float* of_x, float* of_weight) const {
    const int64_t inputs = layer.inputs, outputs = layer.outputs, size = of_weight ? inputs * outputs : 0;
    const Buffer<float> weight_transposed(of_x ? inputs * outputs : 0), gradient_transposed(size);
    prefer_huge_pages(of_x, layer.rows * inputs * sizeof(float));
    if (of_x) transpose(layer.weight, inputs, outputs, weight_transposed.data());
    sum_over_slabs(*this, layer.rows, 2 * block_rows, size, gradient_transposed.data(),
                   [&](int64_t begin, int64_t end, float* partial) {
                       for (int64_t top = begin; top < end; top += block_rows) {
                           const int64_t rows = std::min(block_rows, end - top), entry = top * inputs;
                           if (of_weight)
                               kernels.dense_product({outputs, rows, inputs, given + top * outputs, 1, outputs,
                                                      activated(kernels, layer, top, rows),
                                                      top == begin ? nullptr : partial, inputs, partial});
                           if (!of_x) continue;
                           kernels.dense_product({rows, outputs, inputs, given + top * outputs, outputs, 1,
                                                  weight_transposed.data(), nullptr, 0, of_x + entry});
                           if (changes_input(layer.activation))
                               kernels.activate(layer.activation, entry, rows * inputs, layer.x + entry, of_x + entry,
                                                of_x + entry);
                       }
                   });
    if (of_weight) transpose(gradient_transposed.data(), outputs, inputs, of_weight);
}

void Training::attend(const Csr& matrix, const Attention& attention, const float* bias, float* out) const {
    prefer_huge_pages(out, matrix.rows * attention.heads * attention.width * sizeof(float));
    attention_pass(executor, matrix, attention, nullptr, [&](int64_t begin, int64_t end, const AttentionWork& work) {
        kernels.attend(matrix, begin, end, attention, work, bias, out);
    });
}

void Training::attend_gradients(const Csr& matrix, const Csr& transpose, const Attention& attention,
                                const AttentionGradients& gradients) const {
    prefer_huge_pages(gradients.values, matrix.columns * attention.heads * attention.width * sizeof(float));
    const Buffer<float> softmax(matrix.rows * 3 * attention.heads);
    attention_pass(executor, matrix, attention, softmax.data(),
                   [&](int64_t begin, int64_t end, const AttentionWork& work) {
                       kernels.attend_target_gradients(matrix, begin, end, attention, work, gradients);
                   });
    attention_pass(executor, transpose, attention, softmax.data(),
                   [&](int64_t begin, int64_t end, const AttentionWork& work) {
                       kernels.attend_source_gradients(transpose, begin, end, attention, work, gradients);
                   });
}

void Training::adam(AdamStep step, int64_t count, const float* gradient, float* parameter, float* mean,
                    float* variance) const {
    flushed_ranges(executor, count, 1 << 13, [&](int64_t begin, int64_t end) {
        kernels.adam(step, end - begin, gradient + begin, parameter + begin, mean + begin, variance + begin);
    });
}

}  // namespace imbfw
