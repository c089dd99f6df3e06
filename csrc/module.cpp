// The bindings, private to imbfw.core.ops. That package checks shapes and allocates results; kernels check values.
#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>

#include "cpu/counting.h"
#include "cpu/csr.h"
#include "cpu/machine.h"
#include "cpu/sampling.h"
#include "cpu/search.h"
#include "cpu/training.h"
#include "cpu/trees.h"
#include "cuda/counting.h"
#include "cuda/search.h"
#include "errors.h"

namespace nb = nanobind;
using namespace nb::literals;
using namespace imbfw;

namespace {

template <class T, int Dimensions> using Array = nb::ndarray<T, nb::ndim<Dimensions>, nb::c_contig, nb::device::cpu>;

template <class T> std::span<T> span_of(const Array<T, 1>& array) { return {array.data(), array.size()}; }

// Lets Ctrl-C stop a long call. Rarely, because taking the GIL can mean a wait of milliseconds.
void poll_signals() {
    using Clock = std::chrono::steady_clock;
    thread_local Clock::time_point due;
    if (Clock::now() < due) return;
    nb::gil_scoped_acquire gil;
    if (!gil.is_valid()) return;  // the interpreter is shutting down
    due = Clock::now() + std::chrono::milliseconds(100);
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
}

// The scope of a native call: reads the environment while the GIL still guards it, and then lets the GIL go.
struct Call {
    const Kernels& kernels = chosen_kernels();
    const Executor executor{thread_count(), poll_signals};
    nb::gil_scoped_release released;

    // Not interruptible: these calls are short, and half an update would leave a parameter inconsistent.
    Training training() const { return {kernels.layers, {executor.threads, nullptr}}; }
};

// Rows, with the arrays that keep them alive.
struct HeldRows {
    Rows rows;
    std::vector<nb::ndarray<nb::ro>> arrays;
};

template <class T> void hold_dense(HeldRows* self, Array<const T, 2> values) {
    Rows rows{int64_t(values.shape(0)), int64_t(values.shape(1))};
    if constexpr (std::is_same_v<T, float>)
        rows.float32 = values.data();
    else
        rows.float64 = values.data();
    new (self) HeldRows{rows, {nb::ndarray<nb::ro>(values)}};
}

void hold_sparse(HeldRows* self, Array<const int64_t, 1> indptr, Array<const int32_t, 1> indices,
                 Array<const double, 1> values, int64_t columns) {
    new (self) HeldRows{{int64_t(indptr.size()) - 1, columns, nullptr, values.data(), indptr.data(), indices.data()},
                        {nb::ndarray<nb::ro>(indptr), nb::ndarray<nb::ro>(indices), nb::ndarray<nb::ro>(values)}};
}

struct Index {
    Index(const Rows& rows, Metric metric, const Call& call)
        : points(rows, metric, call.kernels, "x", call.executor), searcher(make_searcher(points, call.executor)) {}

    void search(const HeldRows* queries, Array<double, 2> distances, Array<int64_t, 2> indices) const {
        const Call call;
        const auto run = [&](const Points& asking) {
            searcher->run({asking, !queries, int64_t(indices.shape(1)), distances.data(), indices.data()},
                          call.executor);
        };
        queries ? run(Points(queries->rows, points.metric, points.kernels, "queries", call.executor)) : run(points);
    }

    Points points;
    std::unique_ptr<Searcher> searcher;
};

void bind_neighbours(nb::module_& module) {
    nb::enum_<MetricKind>(module, "MetricKind")
        .value("manhattan", MetricKind::manhattan)
        .value("euclidean", MetricKind::euclidean)
        .value("cosine", MetricKind::cosine)
        .value("minkowski", MetricKind::minkowski);
    nb::class_<HeldRows>(module, "Rows")
        .def("__init__", hold_dense<float>, "values"_a.noconvert())
        .def("__init__", hold_dense<double>, "values"_a.noconvert())
        .def("__init__", hold_sparse, "indptr"_a, "indices"_a, "values"_a, "columns"_a);
    nb::class_<Index>(module, "Index")
        .def(
            "__init__",
            [](Index* self, const HeldRows& x, MetricKind kind, double p) {
                new (self) Index(x.rows, {kind, p}, Call());
            },
            nb::keep_alive<1, 2>())
        .def("search", &Index::search, "queries"_a.none(), "distances"_a.noconvert(), "indices"_a.noconvert());
    module.def(
        "distances",
        [](const HeldRows& x, const HeldRows& queries, MetricKind kind, double p, Array<double, 2> block) {
            const Call call;
            const Points points(x.rows, {kind, p}, call.kernels, "x", call.executor);
            const Points asking(queries.rows, {kind, p}, call.kernels, "queries", call.executor);
            all_distances(points, asking, block.data(), call.executor);
        },
        "x"_a, "queries"_a, "kind"_a, "p"_a, "block"_a.noconvert());
}

template <class Id> void bind_counting(nb::module_& module) {
    module.def(
        "occurrence_counts",
        [](Array<const Id, 2> lists, Array<const int64_t, 1> labels, Array<int64_t, 2> counts) {
            count_occurrences(lists.data(), lists.shape(1), span_of(labels), counts.shape(0), counts.shape(1),
                              counts.data(), Call().executor);
        },
        "lists"_a.noconvert(), "labels"_a, "counts"_a.noconvert());
    module.def(
        "label_histogram",
        [](Array<const int64_t, 1> indptr, Array<const Id, 1> indices, Array<const int64_t, 1> labels,
           Array<int64_t, 2> counts) {
            count_labels(span_of(indptr), span_of(indices), span_of(labels), counts.shape(1), counts.data(),
                         Call().executor);
        },
        "indptr"_a, "indices"_a.noconvert(), "labels"_a, "counts"_a.noconvert());
}

template <class T> auto as_numpy(std::vector<T>&& values) {
    auto* held = new std::vector<T>(std::move(values));
    const nb::capsule owner(held, [](void* vector) noexcept { delete static_cast<std::vector<T>*>(vector); });
    return nb::ndarray<nb::numpy, T, nb::ndim<1>>(held->data(), {held->size()}, owner);
}

template <class Offset, class Id> void bind_sampling(nb::module_& module) {
    module.def(
        "sample_block",
        [](Array<const Offset, 1> indptr, Array<const Id, 1> indices, Array<const int64_t, 1> outputs, int64_t fan_out,
           uint64_t seed) {
            Block block =
                sample_block(span_of(indptr), span_of(indices), span_of(outputs), fan_out, seed, Call().executor);
            return nb::make_tuple(as_numpy(std::move(block.nodes)), as_numpy(std::move(block.indptr)),
                                  as_numpy(std::move(block.indices)));
        },
        "indptr"_a.noconvert(), "indices"_a.noconvert(), "outputs"_a, "fan_out"_a, "seed"_a);
}

struct HeldCsr {
    Csr csr;
    std::vector<nb::ndarray<nb::ro>> arrays;
    std::shared_ptr<Transpose> owned;
};

void hold_csr(HeldCsr* self, Array<const int64_t, 1> indptr, Array<const int32_t, 1> indices,
              Array<const float, 1> values, int64_t columns) {
    using Any = nb::ndarray<nb::ro>;
    const Csr csr{int64_t(indptr.size()) - 1, columns, indptr.data(), indices.data(), values.data(), nullptr};
    check_csr(csr, int64_t(indices.size()));
    new (self) HeldCsr{csr, {Any(indptr), Any(indices), Any(values)}, nullptr};
}

HeldCsr transposed(const HeldCsr& matrix) {
    const auto transpose = std::make_shared<Transpose>(matrix.csr);
    return {transpose->csr(), {}, transpose};
}

// Tensors arrive as addresses, with 0 for none, because exporting one costs more than a small kernel takes.
void bind_training(nb::module_& module) {
    using At = uintptr_t;
    static constexpr auto at = [](At address) { return reinterpret_cast<float*>(address); };
    nb::class_<HeldCsr>(module, "Csr")
        .def("__init__", hold_csr, "indptr"_a, "indices"_a, "values"_a, "columns"_a)
        .def("transposed", transposed);
    nb::class_<Dropout>(module, "Dropout")
        .def("__init__",
             [](Dropout* self, double rate, uint64_t seed) { new (self) Dropout(Dropout::at_rate(rate, seed)); })
        .def_ro("offset", &Dropout::offset)
        .def_ro("tweak", &Dropout::tweak)
        .def_ro("threshold", &Dropout::threshold)
        .def_ro("scale", &Dropout::scale);
    nb::class_<Attention>(module, "Attention")
        .def("__init__", [](Attention* self, int64_t heads, int64_t width, At values, At source_scores,
                            At target_scores, float slope, Dropout dropout) {
            new (self) Attention{heads, width, at(values), at(source_scores), at(target_scores), slope, dropout};
        });
    module.def("sparse_product", [](const HeldCsr& matrix, Dropout dropout, At dense, int64_t width, At bias, At out) {
        Call().training().sparse_product(matrix.csr, dropout, at(dense), width, at(bias), at(out));
    });
    module.def("column_sums", [](At dense, int64_t rows, int64_t width, At sums) {
        Call().training().column_sums(at(dense), rows, width, at(sums));
    });
    module.def("linear", [](int64_t rows, int64_t inputs, int64_t outputs, At x, At weight, bool relu, Dropout dropout,
                            At bias, At out) {
        Call().training().linear({rows, inputs, outputs, at(x), at(weight), {relu, dropout}}, at(bias), at(out));
    });
    module.def("linear_gradients", [](int64_t rows, int64_t inputs, int64_t outputs, At x, At weight, bool relu,
                                      Dropout dropout, At given, At of_x, At of_weight) {
        Call().training().linear_gradients({rows, inputs, outputs, at(x), at(weight), {relu, dropout}}, at(given),
                                           at(of_x), at(of_weight));
    });
    module.def("attend", [](const HeldCsr& matrix, const Attention& attention, At bias, At out) {
        Call().training().attend(matrix.csr, attention, at(bias), at(out));
    });
    module.def("attend_gradients", [](const HeldCsr& matrix, const HeldCsr& transpose, const Attention& attention,
                                      At given, At of_values, At of_source_scores, At of_target_scores) {
        Call().training().attend_gradients(matrix.csr, transpose.csr, attention,
                                           {at(given), at(of_values), at(of_source_scores), at(of_target_scores)});
    });
    module.def("adam", [](int64_t count, At gradient, At parameter, At mean, At variance, float step_size,
                          float variance_scale, float weight_decay, double beta1, double beta2, float epsilon) {
        const AdamStep step{step_size,    variance_scale,   weight_decay,     float(beta1),
                            float(beta2), float(1 - beta1), float(1 - beta2), epsilon};
        Call().training().adam(step, count, at(gradient), at(parameter), at(mean), at(variance));
    });
}

// Contiguous tensors are read by their attributes, and the caller keeps them alive.
template <class T> T* address_of(nb::handle tensor) {
    return reinterpret_cast<T*>(nb::cast<uintptr_t>(tensor.attr("data_ptr")()));
}
int64_t columns_of(nb::handle tensor) { return nb::cast<int64_t>(tensor.attr("shape")[1]); }
bool is_wide(nb::handle tensor) { return nb::cast<int>(tensor.attr("itemsize")) == 8; }

cuda::Rows device_rows(nb::handle x) {
    return {address_of<void>(x), is_wide(x), int64_t(nb::len(x)), columns_of(x), nullptr};
}

cuda::Counting device_counting(nb::handle indices, nb::handle labels, nb::handle counts) {
    return {{address_of<void>(indices), is_wide(indices)},
            nb::cast<int64_t>(indices.attr("numel")()),
            address_of<int64_t>(labels),
            int64_t(nb::len(labels)),
            int64_t(nb::len(counts)),
            columns_of(counts),
            address_of<cuda::Count>(counts),
            nullptr};
}

// `allocate(bytes)` returns a tensor, which is held for as long as its memory is in use.
void make_stream(cuda::Stream* self, int device, uintptr_t handle, int64_t scratch_bytes, nb::callable allocate) {
    const auto allocator = [allocate](size_t bytes) {
        const nb::gil_scoped_acquire gil;
        nb::object tensor = allocate(bytes);
        void* const memory = address_of<void>(tensor);
        return cuda::Memory<void>(memory, [held = tensor.release()](void*) {
            const nb::gil_scoped_acquire gil;
            held.dec_ref();
        });
    };
    new (self) cuda::Stream{device, reinterpret_cast<void*>(handle), scratch_bytes, allocator, poll_signals};
}

void bind_cuda(nb::module_ module) {
    using cuda::Stream;
    using Tensor = nb::handle;
#ifdef IMBFW_CUDA_BUILD
    module.attr("build") = IMBFW_CUDA_BUILD;
    module.def("problem", cuda::runtime::problem);
#else
    module.attr("build") = "";
#endif
    nb::class_<Stream>(module, "Stream").def("__init__", make_stream);
    nb::class_<cuda::Index>(module, "Index")
        .def("__init__",
             [](cuda::Index* self, Tensor x, MetricKind kind, const Stream& stream) {
                 const cuda::Rows rows = device_rows(x);
                 const Call call;
                 new (self) cuda::Index(rows, kind, call.kernels, stream);
             })
        .def(
            "search",
            [](const cuda::Index& index, Tensor queries, Tensor distances, Tensor indices, const Stream& stream) {
                const cuda::Rows asking = queries.is_none() ? cuda::Rows{} : device_rows(queries);
                const int64_t k = columns_of(indices);
                const auto found = address_of<double>(distances);
                const auto rows = address_of<int64_t>(indices);
                const Call call;
                return index.search(queries.is_none() ? nullptr : &asking, k, found, rows, stream);
            },
            "queries"_a.none(), "distances"_a, "indices"_a, "stream"_a);
    module.def("distances", [](Tensor x, Tensor queries, MetricKind kind, Tensor block, const Stream& stream) {
        const cuda::Rows points = device_rows(x), asking = device_rows(queries);
        const auto out = address_of<double>(block);
        const Call call;
        cuda::all_distances(points, asking, kind, out, stream);
    });
    module.def("occurrence_counts", [](Tensor lists, Tensor labels, Tensor counts, const Stream& stream) {
        const cuda::Counting job = device_counting(lists, labels, counts);
        const int64_t k = columns_of(lists);
        const Call call;
        return cuda::count_occurrences(job, k, stream);
    });
    module.def("label_histogram",
               [](Tensor indptr, Tensor indices, Tensor labels, Tensor counts, const Stream& stream) {
                   const cuda::Counting job = device_counting(indices, labels, counts);
                   const auto starts = address_of<int64_t>(indptr);
                   const Call call;
                   return cuda::count_labels(job, starts, stream);
               });
}

void bind_trees(nb::module_& module) {
    module.def("walk_trees", [](Array<const float, 2> rows, Array<const int32_t, 2> roots,
                                Array<const int32_t, 2> children, Array<const int32_t, 1> columns,
                                Array<const float, 1> thresholds, Array<int32_t, 2> ends) {
        const Trees trees{int64_t(columns.size()), children.data(), columns.data(), thresholds.data()};
        walk_trees(trees, rows.data(), rows.shape(0), rows.shape(1), roots.data(), roots.shape(0) == 1, roots.shape(1),
                   ends.data(), Call().executor);
    });
}

void bind_machine(nb::module_& module) {
#ifdef __clang__
    module.attr("compiler") = "Clang " __clang_version__;
#else
    module.attr("compiler") = "GCC " __VERSION__;
#endif
    module.def("thread_count", thread_count);
    module.def("cpu_quota", cpu_quota, "root"_a);
    module.def("instruction_set", [] { return chosen_kernels().name; });
    module.def("instruction_sets", [] {
        std::vector<std::string> names;
        for (const Kernels* kernels : usable_kernels()) names.emplace_back(kernels->name);
        return names;
    });
}

}  // namespace

NB_MODULE(_native, module) {
    nb::set_leak_warnings(false);  // the command line exits without a last garbage collection
    nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
        try {
            std::rethrow_exception(thrown);
        } catch (const InputError& error) {
            PyErr_SetString(nb::module_::import_("imbfw.core.base.errors").attr("ImbfwError").ptr(), error.what());
        }
    });
    bind_machine(module);
    bind_trees(module);
    bind_neighbours(module);
    bind_counting<int64_t>(module);
    bind_counting<int32_t>(module);
    bind_sampling<int64_t, int32_t>(module);
    bind_sampling<int64_t, int64_t>(module);
    bind_sampling<int32_t, int32_t>(module);
    bind_sampling<int32_t, int64_t>(module);
    bind_training(module);
    bind_cuda(module.def_submodule("cuda"));
}
