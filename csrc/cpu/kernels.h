// The table of vector kernels that each instruction set fills in. None of them threads, allocates or checks input.
#pragma once

#include "cpu/codes.h"
#include "distance.h"
#include "layers.h"

namespace imbfw {

constexpr int widest_vector = 16;  // in 32-bit lanes

// From one query to some rows of a dense matrix.
template <class T> struct Measuring {
    const double* query;
    Norm norm;
    const T* values;
    const Norm* norms;  // under cosine alone
    int64_t columns;
    const int32_t* rows;
    int64_t count;
    double* distances;  // [count]
};

template <class T> struct RowKernels {
    bool (*finite)(const T* values, int64_t count);
    Norm (*norm)(const T* row, int64_t columns);
    double (*distance)(Metric metric, const double* query, const T* row, int64_t columns, Norm first, Norm second);
    void (*distances)(Metric metric, const Measuring<T>& job);
    // Writes the row in the frame's coordinates, into room for columns + widest_vector values.
    void (*place)(const T* row, int64_t columns, Frame::Transform transform, float* placed);
};

// Lists of candidates must have room for a whole number of vectors.
struct ScreenKernels {
    bool multiplies_bytes;
    void (*encode)(CodeKind kind, const float* placed, int64_t columns, Panel& panel, int slot);
    // Bounds the first `count` queries against all 64 rows, marking bounds below the query's or the row's limit.
    void (*bound_panels)(CodeKind kind, int64_t words, const Panel& queries, int count, const float* query_limits,
                         const Panel& rows, const float* row_limits, Hits& hits);
    // A value that between `least` and `most` of the bounds are below; fewer, if ties leave no such value.
    float (*find_cut)(const float* bounds, int count, int least, int most);
    // Moves the candidates below the cut to the front, and returns how many there are.
    int (*keep_below)(Candidates list, int count, float cut);
    // Writes the k nearest of `count` rows in order, and may write a place more. O(count²), with no branch to
    // mispredict.
    void (*rank_nearest)(const double* distances, const int32_t* rows, int count, int k, double* nearest,
                         int64_t* indices);
    // minima[g] = the least of scores[g], scores[g + groups], ... Both counts are whole numbers of vectors.
    void (*group_minima)(const float* scores, int64_t count, int groups, float* minima);
    // Lists the places of the scores below the cut, and returns how many there are.
    int64_t (*list_below)(const float* scores, int64_t count, float cut, int32_t* places);
};

// out [rows, width] = start + left [rows, depth] × right [depth, width]
struct Product {
    int64_t rows, depth, width;
    const float* left;
    int64_t left_row_stride, left_depth_stride;
    const float* right;
    const float* start;    // null for zeros
    int64_t start_stride;  // 0 repeats one row
    float* out;
};

// What the attention kernels need beside the caller's arrays.
struct AttentionWork {
    const int32_t* head_of_column;  // [heads * width]
    float* softmax;  // backward only: [targets, 3, heads] of largest logit, 1 / sum, and <gradient, out - bias>
    float* scratch;  // this thread's own: 2 * widest_vector * longest row values
};

struct LayerKernels {
    void (*sparse_product)(const Csr& matrix, int64_t begin, int64_t end, Dropout dropout, const float* dense,
                           int64_t width, const float* bias, float* out);
    void (*dense_product)(const Product& product);
    void (*column_sums)(const float* dense, int64_t rows, int64_t width, float* sums);
    // out = values times the derivative of the activation at x; with values = x that is the activation itself.
    void (*activate)(Activation activation, int64_t first_entry, int64_t count, const float* x, const float* values,
                     float* out);
    void (*attend)(const Csr& matrix, int64_t begin, int64_t end, Attention attention, const AttentionWork& work,
                   const float* bias, float* out);
    void (*attend_target_gradients)(const Csr& matrix, int64_t begin, int64_t end, Attention attention,
                                    const AttentionWork& work, const AttentionGradients& gradients);
    void (*attend_source_gradients)(const Csr& transpose, int64_t begin, int64_t end, Attention attention,
                                    const AttentionWork& work, const AttentionGradients& gradients);
    void (*adam)(AdamStep step, int64_t count, const float* gradient, float* parameter, float* mean, float* variance);
};

struct Kernels {
    const char* name;
    RowKernels<float> float32;
    RowKernels<double> float64;
    ScreenKernels screen;
    LayerKernels layers;
};

}  // namespace imbfw
