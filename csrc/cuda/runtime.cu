// The one file that nvcc compiles: every kernel of the .cuh files, and the calls into the CUDA runtime.
#include <cuda_runtime.h>

#include "cuda/counting.cuh"
#include "cuda/nearest.cuh"
#include "cuda/stream.h"

namespace imbfw::cuda::runtime {
namespace {

void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    cudaGetLastError();  // or the next launch would report it again
    throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

cudaStream_t enter(int device, void* stream) {
    check(cudaSetDevice(device));
    return static_cast<cudaStream_t>(stream);
}

}  // namespace

template <class Kernel>
__global__ void __launch_bounds__(Kernel::threads, Kernel::resident_blocks) run(const __grid_constant__ Kernel kernel) {
    __shared__ typename Kernel::Shared shared;
    Block<Kernel> block;
    block.index = blockIdx.x;
    kernel.run(block, shared);
}

template <class Kernel> void launch(int device, void* stream, const Kernel& kernel, int64_t blocks) {
    if (blocks > INT32_MAX) throw std::length_error("CUDA: the work does not fit one launch");
    const cudaStream_t queue = enter(device, stream);
    run<Kernel><<<unsigned(blocks), Kernel::threads, 0, queue>>>(kernel);
    check(cudaGetLastError());
}

void fill(int device, void* stream, void* memory, int byte, size_t bytes) {
    check(cudaMemsetAsync(memory, byte, bytes, enter(device, stream)));
}

void copy_and_wait(int device, void* stream, void* to, const void* from, size_t bytes) {
    const cudaStream_t queue = enter(device, stream);
    check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, queue));
    check(cudaStreamSynchronize(queue));
}

std::string problem(int device) {
    try {
        enter(device, nullptr);
        cudaFuncAttributes attributes;
        check(cudaFuncGetAttributes(&attributes, run<SelectNearest>));
        return "";
    } catch (const std::runtime_error& error) {
        return error.what();
    }
}

#define IMBFW_KERNEL(...) template void launch(int, void*, const __VA_ARGS__&, int64_t)
IMBFW_KERNEL(CountOccurrences);
IMBFW_KERNEL(CountLabels);
IMBFW_KERNEL(ForEach<CheckCounting>);
IMBFW_KERNEL(ForEach<ScanRows>);
IMBFW_KERNEL(ForEach<MeasureAll>);
IMBFW_KERNEL(ForEach<Encode<DotCode>>);
IMBFW_KERNEL(ForEach<Encode<FloatCode>>);
IMBFW_KERNEL(BoundGroups<DotCode>);
IMBFW_KERNEL(BoundGroups<FloatCode>);
IMBFW_KERNEL(ForEach<SetLimits>);
IMBFW_KERNEL(ListCandidates<DotCode>);
IMBFW_KERNEL(ListCandidates<FloatCode>);
IMBFW_KERNEL(SelectNearest);

}  // namespace imbfw::cuda::runtime
