#include "tasks/scoring.h"

#include <ATen/Parallel.h>

namespace imgnet {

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
    const Batch batch = pass.batch(step);
    const at::Tensor some = rows(batch);
    if (!all.defined()) all = at::zeros({pass.size(), some.size(1)}, some.options().dtype(at::kFloat));
    if (step % processes.size() == processes.rank()) all.narrow(0, batch.start, some.size(0)).copy_(some);
  }
  if (all.defined()) processes.sum(all);
  return all;
}

at::Tensor single_view_outputs(Model& model, const Pass& pass, Observer& observer) {
  model.eval();
  return compute_rows(pass, observer, [&](const Batch& batch) { return model.forward(batch.images); });
}

at::Tensor predicted_outputs(Model& model, const Pass& pass, Observer& observer) {
  model.eval();
  const ScopedTask task(observer, "scoring", 0, pass.size());
  return compute_rows(pass, observer, [&](const Batch& batch) {
    observer.advance(batch.start);
    return model.predict(batch.images);
  });
}

}  // namespace imgnet
