// The threaded training kernels. Work is cut up by shape alone and partial sums are added in order, so every result
// has the same bits for any thread count. Values too small for a normal float32 count as zero.
#pragma once

#include "cpu/executor.h"
#include "cpu/kernels.h"

namespace imbfw {

// activation(x [rows, inputs]) × weight [inputs, outputs]
struct Linear {
    int64_t rows, inputs, outputs;
    const float *x, *weight;
    Activation activation;
};

// Results are overwritten. A null bias is zero, and a null gradient is not computed.
struct Training {
    const LayerKernels& kernels;
    Executor executor;

    void sparse_product(const Csr& matrix, Dropout dropout, const float* dense, int64_t width, const float* bias,
                        float* out) const;
    void column_sums(const float* dense, int64_t rows, int64_t width, float* sums) const;
    void linear(const Linear& layer, const float* bias, float* out) const;
    void linear_gradients(const Linear& layer, const float* given, float* of_x, float* of_weight) const;
    void attend(const Csr& matrix, const Attention& attention, const float* bias, float* out) const;
    void attend_gradients(const Csr& matrix, const Csr& transpose, const Attention& attention,
                          const AttentionGradients& gradients) const;
    void adam(AdamStep step, int64_t count, const float* gradient, float* parameter, float* mean,
              float* variance) const;
};

}  // namespace imbfw
