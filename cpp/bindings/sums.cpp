// Sums over rows and results for each row.
#include "bindings/data.hpp"
#include "kernels/dispatch.hpp"
#include "linalg/matrix.hpp"
#include "objective/survey.hpp"
#include "runtime/errors.hpp"
#include "sums/predict.hpp"

namespace gradfit {
namespace {

py::tuple pickle_request(const Request& r) {
    return py::make_tuple(static_cast<int>(r.kind), r.columns, to_array(r.frame.shift),
                          to_array(r.frame.scale), r.loss.functions != nullptr ? r.loss.traits().name : "",
                          r.loss.parameters.shape, r.loss.parameters.smoothing, static_cast<int>(r.curvature),
                          r.outputs, r.target, r.target_shift, r.target_scale, to_array(r.parameters),
                          to_array(r.direction), r.stride, r.limit, r.leverage_power, r.frequency_weights,
                          to_array(r.exclusion), r.margin_shift, to_array(r.lower_limit),
                          to_array(r.upper_limit));
}

Request unpickle_request(const py::tuple& fields) {
    const auto name = fields[4].cast<std::string>();
    return {static_cast<Sum>(fields[0].cast<int>()),
            fields[1].cast<std::optional<Indices>>(),
            {to_vector(fields[2]), to_vector(fields[3])},
            {name.empty() ? nullptr : find_loss(name).functions,
             {fields[5].cast<double>(), fields[6].cast<double>()}},
            static_cast<Curvature>(fields[7].cast<int>()),
            fields[8].cast<Index>(),
            fields[9].cast<Index>(),
            fields[10].cast<double>(),
            fields[11].cast<double>(),
            to_vector(fields[12]),
            to_vector(fields[13]),
            fields[14].cast<Index>(),
            fields[15].cast<Index>(),
            fields[16].cast<double>(),
            fields[17].cast<bool>(),
            to_vector(fields[18]),
            fields[19].cast<double>(),
            to_vector(fields[20]),
            to_vector(fields[21])};
}

// A request about a model in the user's units: a line of `parameters` for each output.
Request model_request(Sum kind, std::string_view loss, double shape, const Contiguous<double>& parameters) {
    require(parameters.ndim() == 2 && parameters.size() > 0, "parameters must hold a line for each output");
    Request request;
    request.kind = kind;
    request.frame = Frame::identity(parameters.shape(1) - 1);
    request.loss = find_loss(loss, shape);
    request.curvature = Curvature::observed;
    request.outputs = parameters.shape(0);
    request.parameters = to_vector(parameters);
    return request;
}

Request sandwich_request(std::string_view loss, double shape, const Contiguous<double>& parameters,
                         py::handle centre, py::handle whitening, Index target, double target_scale,
                         double leverage_power, bool frequency, Index clusters) {
    Request request = model_request(Sum::sandwich, loss, shape, parameters);
    request.frame.shift = to_vector(centre);
    request.direction = to_vector(whitening);
    request.target = target;
    request.target_scale = target_scale;
    request.leverage_power = leverage_power;
    request.frequency_weights = frequency;
    request.limit = clusters;
    return request;
}

py::array sums(const HeldSource& self, const Request& request, int threads) {
    Vector answer;
    {
        const Released released(threads);
        answer = self.source->sums(request);
    }
    return to_array(answer);
}

// The frame, and each group's Gram matrix in it.
py::tuple gram_by_group(const HeldSource& self, bool centred, Index groups, int threads) {
    require(self.rows().responses().group != nullptr, "the rows have no groups");
    Vector frame;
    std::vector<Vector> grams;
    {
        const Released released(threads);
        frame = self.source->sums({});
        grams = self.rows().gram_by_group(Survey::first_request(frame, centred), groups);
    }
    py::list arrays;
    for (const Vector& gram : grams) arrays.append(to_array(gram));
    return py::make_tuple(to_array(frame), arrays);
}

py::array predict_rows(py::handle x, const Contiguous<double>& coef, const Contiguous<double>& intercept,
                       py::handle offset, int link, int threads) {
    const HeldDesign held(x);
    const Index columns = held.design.columns();
    const Index rows = held.design.rows();
    const Index outputs = intercept.size();
    require(outputs > 0 && coef.size() == outputs * columns, "the coefficients do not match the columns");
    std::optional<Contiguous<double>> offsets;
    if (!offset.is_none()) offsets = py::cast<Contiguous<double>>(offset);
    require(!offsets || offsets->size() == rows, "the offset does not match the rows");
    Vector parameters(outputs * (columns + 1));
    for (Index k = 0; k < outputs; ++k) {
        *std::copy_n(coef.data() + k * columns, columns, &parameters[k * (columns + 1)]) =
            intercept.data()[k];
    }
    require_memory(8e0 * static_cast<double>(rows) * static_cast<double>(outputs));
    auto out = coef.ndim() == 1 ? py::array_t<double>(rows) : py::array_t<double>({rows, outputs});
    double* values = out.mutable_data();
    {
        const Released released(threads);
        predict(held.design, outputs, parameters, offsets ? offsets->data() : nullptr,
                static_cast<Link>(link), values);
    }
    return out;
}

py::array lengths(py::handle x, const Contiguous<double>& centre, const Contiguous<double>& map,
                  int threads) {
    const HeldDesign held(x);
    require(centre.size() == held.design.columns() && map.ndim() == 2 && map.shape(1) == centre.size() + 1,
            "the map does not match the columns");
    py::array_t<double> out(held.design.rows());
    double* values = out.mutable_data();
    Vector lines = to_vector(map);
    {
        const Released released(threads);
        mapped_lengths(held.design, span_of(centre), std::move(lines), values);
    }
    return out;
}

}  // namespace

void bind_sums(py::module_& module) {
    module.attr("HEADER_SIZE") = static_cast<int>(header_size);
    py::class_<Request>(module, "Request")
        .def_property_readonly(
            "may_end_early",
            [](const Request& self) { return self.kind == Sum::frame || self.kind == Sum::distinct_rows; })
        .def("is_complete",
             [](const Request& self, const Contiguous<double>& total) {
                 return self.kind == Sum::frame
                            ? total.size() > 0
                            : self.kind == Sum::distinct_rows && total.size() >= header_size + self.limit;
             })
        .def("merge",
             [](const Request& self, py::handle total, const Contiguous<double>& part) {
                 Vector merged = to_vector(total);
                 merge_sums(self, merged, span_of(part));
                 return to_array(merged);
             })
        .def(py::pickle(&pickle_request, &unpickle_request));
    module.def("gradient_request",
               [](std::string_view loss, double shape, const Contiguous<double>& parameters) {
                   return model_request(Sum::gradient, loss, shape, parameters);
               });
    module.def("hessian_request",
               [](std::string_view loss, double shape, const Contiguous<double>& parameters) {
                   return model_request(Sum::hessian, loss, shape, parameters);
               });
    module.def("sandwich_request", sandwich_request);
    module.def("sums", sums);
    module.def("gram_by_group", gram_by_group);
    module.def("remember_gram", [](const HeldSource& self, py::handle frame, py::handle gram) {
        self.rows().remember_gram(to_vector(frame), to_vector(gram));
    });
    module.def("predict", predict_rows);
    module.def("mapped_lengths", lengths);
}

}  // namespace gradfit
