// Checks Python's buffers and presents them to the core.
#include "bindings/data.hpp"

#include "design/layouts.hpp"
#include "runtime/errors.hpp"

namespace gradfit {
namespace {

template <class T>
bool is_array_of(const py::array& x) {
    return py::isinstance<py::array_t<T>>(x) && (x.flags() & py::detail::npy_api::NPY_ARRAY_ALIGNED_) != 0;
}

// Null where neither the rows nor the columns are contiguous.
template <class T>
BlockPointer borrow_dense(const py::array& x) {
    if (!is_array_of<T>(x)) return nullptr;
    constexpr auto item = static_cast<Index>(sizeof(T));
    const auto* data = static_cast<const T*>(x.data());
    const Index rows = x.shape(0);
    const Index columns = x.shape(1);
    if (rows > 1 && x.strides(0) == item && (columns == 1 || x.strides(1) != item)) {
        std::vector<const T*> lines(columns);
        for (Index j = 0; j < columns; ++j) lines[j] = data + j * (x.strides(1) / item);
        return make_dense_columns(std::move(lines), rows);
    }
    if (columns > 1 && x.strides(1) != item) return nullptr;
    return make_dense_rows<T>({data, x.strides(0) / item}, rows, columns);
}

template <class T>
const T* hold_line(py::handle values, Index length, std::vector<py::object>& held) {
    if (values.is_none()) return nullptr;
    auto array = py::cast<Contiguous<T>>(values);
    require(array.ndim() == 1 && (length < 0 || array.size() == length), "a column has the wrong length");
    held.push_back(array);
    return array.data();
}

void add_columns(HeldDesign& self, const std::vector<py::array>& columns) {
    const Index rows = self.design.rows();
    for (std::size_t next = 0; next < columns.size();) {
        const auto take_run = [&]<class T>(std::vector<const T*> lines) {
            for (; next < columns.size() && is_array_of<float>(columns[next]) == std::is_same_v<T, float>;
                 ++next) {
                lines.push_back(hold_line<T>(columns[next], rows, self.held));
            }
            self.design.append(make_dense_columns(std::move(lines), rows));
        };
        take_run(std::vector<const double*>());
        take_run(std::vector<const float*>());
    }
}

void add_category(HeldDesign& self, const py::array& codes, Index levels, const py::object& values) {
    const Index rows = self.design.rows();
    const auto* own_codes = hold_line<std::int32_t>(codes, rows, self.held);
    self.design.append(make_category(own_codes, hold_line<double>(values, rows, self.held), rows, levels));
}

void add_sparse(HeldDesign& self, const py::array& starts, const py::array& indices, const py::array& values,
                Index columns, bool by_column) {
    const Index rows = self.design.rows();
    require(starts.size() == (by_column ? columns : rows) + 1,
            "The sparse matrix is corrupt: its indptr does not match its shape.");
    const auto add = [&]<class T, class I>(T, I) {
        const Compressed<T, I> matrix{
            hold_line<I>(starts, -1, self.held), hold_line<I>(indices, -1, self.held),
            hold_line<T>(values, -1, self.held), std::min(indices.size(), values.size())};
        const Released released(0);
        self.design.append(make_sparse(matrix, rows, columns, by_column));
    };
    const bool narrow = is_array_of<std::int32_t>(starts) && is_array_of<std::int32_t>(indices);
    if (is_array_of<float>(values)) return narrow ? add(0.0F, std::int32_t{}) : add(0.0F, std::int64_t{});
    narrow ? add(0.0, std::int32_t{}) : add(0.0, std::int64_t{});
}

HeldSource hold_rows(py::handle x, const Contiguous<double>& targets, py::handle weight, py::handle offset,
                     py::handle group) {
    HeldDesign design(x);
    const Index rows = design.design.rows();
    require((targets.ndim() == 1 || targets.ndim() == 2) && targets.shape(targets.ndim() - 1) == rows &&
                targets.size() > 0,
            "the targets do not match the rows");
    HeldSource result{std::move(design.held), nullptr};
    result.held.push_back(targets);
    const Responses responses{{targets.data(), rows},
                              targets.size() / rows,
                              hold_line<double>(weight, rows, result.held),
                              hold_line<double>(offset, rows, result.held),
                              hold_line<std::int32_t>(group, rows, result.held)};
    result.source = std::make_unique<Rows>(std::move(design.design), responses);
    return result;
}

// Rows that Python holds, in files or elsewhere: a function answers each request with the merged sums.
class PythonSource final : public Source {
public:
    PythonSource(py::function answer, Index columns, Index targets, bool slow)
        : answer_(std::move(answer)), columns_(columns), targets_(targets), slow_(slow) {}

    Vector sums(const Request& request) override {
        const py::gil_scoped_acquire gil;
        return to_vector(answer_(Request(request)));
    }
    Index columns() const override { return columns_; }
    Index targets() const override { return targets_; }
    bool slow_to_read() const override { return slow_; }

private:
    py::function answer_;
    Index columns_;
    Index targets_;
    bool slow_;
};

}  // namespace

HeldDesign::HeldDesign(py::handle source) {
    if (!py::isinstance<py::array>(source)) {
        *this = source.cast<const HeldDesign&>();
        return;
    }
    const auto x = py::reinterpret_borrow<py::array>(source);
    require(x.ndim() == 2, "X must have two dimensions");
    design = Design(x.shape(0));
    add_dense(x);
}

void HeldDesign::add_dense(py::array x) {
    require(x.ndim() == 2, "X must have two dimensions");
    const bool single = x.dtype().kind() == 'f' && x.itemsize() <= 4;
    const auto borrow = [&] { return single ? borrow_dense<float>(x) : borrow_dense<double>(x); };
    BlockPointer block = borrow();
    if (!block) {
        require_memory(static_cast<double>(x.size()) * (single ? 4 : 8));
        x = single ? py::array(py::cast<Contiguous<float>>(x)) : py::array(py::cast<Contiguous<double>>(x));
        block = borrow();
    }
    require(block != nullptr, "X has a memory layout that cannot be read");
    design.append(std::move(block));
    held.push_back(std::move(x));
}

Rows& HeldSource::rows() const {
    require(source->in_memory() != nullptr, "this needs rows in memory");
    return *source->in_memory();
}

void bind_data(py::module_& module) {
    py::class_<HeldDesign>(module, "Design")
        .def(py::init<Index>())
        .def_property_readonly(
            "shape",
            [](const HeldDesign& self) { return std::pair{self.design.rows(), self.design.columns()}; })
        .def("add_dense", &HeldDesign::add_dense)
        .def("add_columns", add_columns)
        .def("add_category", add_category)
        .def("add_sparse", add_sparse);
    const py::class_<HeldSource> opaque(module, "Source");
    module.def("rows", hold_rows);
    module.def("python_source", [](py::function answer, Index columns, Index targets, bool slow) {
        return HeldSource{{}, std::make_unique<PythonSource>(std::move(answer), columns, targets, slow)};
    });
}

}  // namespace gradfit
