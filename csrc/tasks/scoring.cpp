#include "tasks/scoring.h"

#include <ATen/Parallel.h>

#include "machine/crowding.h"
#include "tasks/task.h"

namespace imgnet {
namespace {

Precision precision_of(const TrainedModel& trained, const at::Tensor& tensor) {
  return scoring_precision(*trained.model, tensor.device(), trained.precision);
}

// The rows whose labels rounding could have changed.
at::Tensor close_calls(const at::Tensor& outputs, const TrainedModel& trained) {
  const Precision precision = precision_of(trained, outputs);
  const bool keeps_labels = precision == Precision::bf16 || precision == Precision::int16;
  const at::Tensor margins = keeps_labels ? trained.task->margins(outputs, trained) : at::Tensor();
  if (!margins.defined()) return at::empty({0}, at::kLong);
  // Of a difference of two logits. `benchmarks/suite.py --rounding` checks that it is enough.
  const double reach = precision == Precision::bf16 ? 0.5 : 0.05;
  return margins.lt(reach).nonzero().flatten();
}

}  // namespace

int64_t scoring_batch_size(ImageShape shape, c10::Device device) {
  if (!device.is_cpu()) return std::clamp<int64_t>((1 << 24) / shape.values(), 4, 2048);
  // Every thread gets as many images as the next.
  const int64_t unit = 8 * int64_t{at::get_num_threads()};
  return at::divup(std::clamp<int64_t>((1 << 20) / shape.values(), 4, 256), unit) * unit;
}

Pass scoring_pass(const Loader& loader, const std::vector<int64_t>& indices) {
  return loader.in_order(indices, scoring_batch_size(loader.shape(), loader.placement().device));
}

at::Tensor compute_rows(const Pass& pass, Observer& observer,
                        const std::function<at::Tensor(const Batch&)>& rows) {
  const at::NoGradGuard no_grad;
  const ProcessGroup& processes = pass.processes();
  at::Tensor all;
  // A process with no batch of its own still needs the rows' width.
  for (int64_t step = processes.rank() < pass.steps() ? processes.rank() : 0; step < pass.steps();
       step += processes.size()) {
    observer.throw_if_stopped();
    adapt_to_busy_cores();
    const Batch batch = pass.batch(step);
    const at::Tensor some = rows(batch);
    if (!all.defined()) all = at::zeros({pass.size(), some.size(1)}, some.options().dtype(at::kFloat));
    if (step % processes.size() == processes.rank()) all.narrow(0, batch.start, some.size(0)).copy_(some);
  }
  if (all.defined()) processes.sum(all);
  return all;
}

Answers answer(const TrainedModel& trained, const at::Tensor& images) {
  const at::NoGradGuard no_grad;
  const auto in_precision = [&](Precision precision, const at::Tensor& some) {
    const ScopedPrecision scope(*trained.model, images.device(), precision);
    const auto [scores, familiar] = trained.model->answer(some);
    return Answers{scores.to(at::kFloat), familiar};
  };
  Answers answers = in_precision(precision_of(trained, images), images);
  if (const at::Tensor rows = close_calls(answers.scores, trained); rows.numel() > 0)
    answers.scores.index_copy_(0, rows, in_precision(Precision::fp32, images.index_select(0, rows)).scores);
  return answers;
}

at::Tensor with_close_calls_redone(const at::Tensor& outputs, const TrainedModel& trained,
                                   const Loader& loader, const std::vector<int64_t>& samples,
                                   Observer& observer) {
  const at::Tensor rows = close_calls(outputs, trained);
  // Processes may differ in their last digits, and must all run the same pass.
  const Json own = std::vector(rows.const_data_ptr<int64_t>(), rows.const_data_ptr<int64_t>() + rows.numel());
  const std::vector<int64_t> close = Json::parse(loader.placement().processes.broadcast(to_text(own)));
  if (close.empty()) return outputs;
  std::vector<int64_t> again(close.size());
  std::ranges::transform(close, again.begin(), [&](int64_t row) { return samples[row]; });
  TrainedModel exact = trained;
  exact.precision = Precision::fp32;
  return outputs.index_copy(0, at::tensor(close, at::kLong).to(outputs.device()),
                            predicted_outputs(exact, scoring_pass(loader, again), observer));
}

at::Tensor single_view_outputs(const TrainedModel& trained, const Pass& pass, Observer& observer) {
  trained.model->eval();
  return compute_rows(pass, observer, [&](const Batch& batch) {
    const ScopedPrecision scope(*trained.model, batch.images.device(), precision_of(trained, batch.images));
    return trained.model->forward(batch.images);
  });
}

at::Tensor predicted_outputs(const TrainedModel& trained, const Pass& pass, Observer& observer) {
  trained.model->eval();
  const ScopedTask task(observer, "scoring", 0, pass.size());
  return compute_rows(pass, observer, [&](const Batch& batch) {
    observer.advance(batch.start);
    return answer(trained, batch.images).scores;
  });
}

}  // namespace imgnet
