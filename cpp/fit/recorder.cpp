#include "fit/recorder.hpp"

namespace gradfit {

Recorder::Recorder(const Settings& settings, const Scaling& scaling, History& history)
    : settings_(settings),
      scaling_(scaling),
      history_(history),
      cost_unit_(std::pow(scaling.target_scale, -settings.loss.traits().degree)),
      keeps_parameters_(scaling.shape.outputs == 1 && scaling.design_columns <= 16),
      held_out_(settings.validation) {}

std::optional<Stop> Recorder::record(ConstSpan user, double scaled_cost, Loss loss) {
    constexpr Index patience = 10;
    history_.cost.push_back(scaled_cost * cost_unit_);
    if (settings_.progress) settings_.progress(std::ssize(history_.cost) - 1, history_.cost.back());
    if (keeps_parameters_) {
        const Index width = scaling_.design_columns + 1;
        Vector& lines = history_.parameters;
        for (Index j = 0; j < width; ++j) lines.push_back(0);
        scatter(user, scaling_.columns, Span(lines).last(width));
        if (scaling_.shape.intercept) lines.back() = user.back();
    }
    if (held_out_ == nullptr) return {};

    Request request;
    request.kind = Sum::gradient;
    request.frame = Frame::identity(scaling_.design_columns);
    request.loss = {
        loss.functions,
        {.shape = loss.parameters.shape / (loss.traits().fits_scale ? scaling_.target_scale : 1)}};
    request.outputs = scaling_.shape.outputs;
    request.target = scaling_.target;
    request.parameters = scaling_.expand(user);
    const Vector sums = held_out_->sums(request);
    const double cost = sums[loss_sum] / sums[weight_sum];
    history_.validation_cost.push_back(cost);
    steps_without_gain_ = cost < best_cost_ * (1 - 1e-6) ? 0 : steps_without_gain_ + 1;
    if (cost < best_cost_ || best_.empty()) {
        best_cost_ = cost;
        best_.assign(user.begin(), user.end());
    }
    return steps_without_gain_ >= patience ? std::optional(Stop::validation) : std::nullopt;
}

}  // namespace gradfit
