// Settings in, solutions out. The order of the tuples' fields is that of the named tuples in _engine.py.
#include <array>

#include "bindings/data.hpp"
#include "fit/fitter.hpp"
#include "fit/online.hpp"
#include "kernels/dispatch.hpp"
#include "runtime/errors.hpp"

namespace gradfit {
namespace {

Settings read_settings(const py::tuple& fields) {
    constexpr std::array solvers{"auto", "direct", "gd", "sgd", "adam", "cg", "lbfgs", "newton", "cd"};
    std::size_t at = 0;
    const auto next = [&]() -> py::object { return fields[at++]; };
    Settings settings;
    const auto loss = next().cast<std::string>();
    settings.loss = find_loss(loss, next().cast<double>());
    settings.outputs = next().cast<Index>();
    settings.intercept = next().cast<bool>();
    const auto* solver = std::ranges::find(solvers, next().cast<std::string>());
    require(solver != solvers.end(), "unknown solver");
    settings.solver = static_cast<Solver>(solver - solvers.begin());
    settings.tolerance = next().cast<std::optional<double>>();
    settings.max_steps = next().cast<std::optional<Index>>();
    settings.learning_rate = next().cast<double>();
    settings.batch_size = next().cast<Index>();
    settings.seed = next().cast<std::uint64_t>();
    settings.random_start = next().cast<bool>();
    settings.start = to_vector(next());
    settings.penalised = next().cast<bool>();
    settings.alpha_per_weight = next().cast<bool>();
    settings.l1_ratio = next().cast<double>();
    settings.standardize = next().cast<bool>();
    settings.penalty_factor = to_vector(next());
    settings.lower = to_vector(next());
    settings.upper = to_vector(next());
    settings.most_columns_described = next().cast<Index>();
    settings.separating_direction = to_vector(next());
    settings.alias_priority = next().cast<std::optional<Indices>>().value_or(Indices());
    settings.fixed_threshold = next().cast<bool>();
    if (const py::object held_out = next(); !held_out.is_none())
        settings.validation = held_out.cast<const HeldSource&>().source.get();
    // Borrowed from the tuple, which outlives the settings, so that copies need no lock.
    if (const py::object progress = next(); !progress.is_none()) {
        settings.progress = [report = py::handle(progress)](Index step, double cost) {
            const py::gil_scoped_acquire gil;
            report(step, cost);
        };
    }
    return settings;
}

py::object to_python(const std::optional<Information>& information) {
    if (!information) return py::none();
    // One array: the factor's rows, then the columns, their centres and their units.
    const Index size = information->upper.rows();
    py::array_t<double> packed({size + 3, size});
    double* out = packed.mutable_data();
    std::fill_n(out + size * size, 3 * size, 0.0);
    for (Index i = 0; i < size; ++i) std::copy_n(information->upper[i], size, out + i * size);
    std::ranges::copy(information->columns, out + size * size);
    std::ranges::copy(information->centre, out + (size + 1) * size);
    std::ranges::copy(information->unit, out + (size + 2) * size);
    return py::make_tuple(packed, information->pearson, information->likelihood_constant);
}

py::list to_python(const std::vector<Solution>& solutions, const Survey& survey) {
    constexpr std::array stops{"converged", "max_iter", "no_progress", "separation", "validation"};
    const auto array_or_none = [](const Vector& values) {
        return values.empty() ? py::object(py::none()) : to_array(values);
    };
    py::list results;
    for (const Solution& s : solutions) {
        results.append(py::make_tuple(
            to_array(s.parameters), stops[static_cast<int>(s.stop)], s.steps, to_array(s.history.cost),
            array_or_none(s.history.validation_cost), array_or_none(s.history.parameters), s.aliased,
            s.undetermined_columns, s.robust_scale, s.target_scale, s.mean_loss, s.null_loss, survey.weight,
            survey.rows, survey.log_weight, to_python(s.information), array_or_none(s.separating_direction),
            s.separated_rows, s.separated_weight));
    }
    return results;
}

template <class Work>
auto released(int threads, Work work) {
    const Released scope(threads);
    return work();
}

struct HeldFitter {
    py::object source;
    py::tuple settings;
    int threads;
    std::unique_ptr<Fitter> fitter;
};

HeldFitter make_fitter(const py::object& source, const py::tuple& fields, int threads) {
    Source& rows = *source.cast<const HeldSource&>().source;
    Settings settings = read_settings(fields);
    return {source, fields, threads,
            released(threads, [&] { return std::make_unique<Fitter>(rows, std::move(settings)); })};
}

py::list solve(const HeldFitter& self, double alpha) {
    return to_python(released(self.threads, [&] { return self.fitter->solve(alpha); }),
                     self.fitter->survey());
}

py::tuple partial_fit(const HeldSource& source, const py::tuple& fields, double alpha, Index target,
                      const py::object& earlier, int threads) {
    const Settings settings = read_settings(fields);
    OnlineState state;
    StochasticState& optimiser = state.optimiser;
    const std::array vectors{
        &state.centre,           &state.unit, &state.theta, &optimiser.iterate, &optimiser.first_moment,
        &optimiser.second_moment};
    const std::array numbers{&state.target_shift, &state.target_scale, &state.weight,
                             &state.robust_scale, &optimiser.steps,    &optimiser.stiffness};
    if (!earlier.is_none()) {
        const auto saved = earlier.cast<py::list>();
        std::size_t at = 0;
        for (Vector* vector : vectors) *vector = to_vector(saved[at++]);
        for (double* number : numbers) *number = saved[at++].cast<double>();
    }
    const auto [parameters, cost] =
        released(threads, [&] { return fit_batch(source.rows(), target, settings, alpha, state); });
    py::list saved;
    for (const Vector* vector : vectors) saved.append(to_array(*vector));
    for (const double* number : numbers) saved.append(*number);
    return py::make_tuple(to_array(parameters), cost, state.robust_scale / state.target_scale, saved);
}

}  // namespace

void bind_fit(py::module_& module) {
    py::class_<HeldFitter>(module, "Fitter")
        .def(py::init(&make_fitter))
        .def("solve", solve)
        .def("describe",
             [](const HeldFitter& self) {
                 return to_python(released(self.threads, [&] { return self.fitter->describe(); }),
                                  self.fitter->survey());
             })
        .def("largest_alpha",
             [](const HeldFitter& self) {
                 return released(self.threads, [&] { return self.fitter->largest_alpha(); });
             })
        .def("ridge_range", [](const HeldFitter& self) {
            return released(self.threads, [&] { return self.fitter->ridge_range(); });
        });
    module.def("fit", [](const py::object& source, const py::tuple& fields, double alpha, int threads) {
        return solve(make_fitter(source, fields, threads), alpha);
    });
    module.def("partial_fit", partial_fit);
}

}  // namespace gradfit
