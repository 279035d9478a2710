#include "train/test_loop.h"

namespace imgnet {

at::Tensor compute_rows(const Pass& pass, Observer& observer,
                        const std::function<at::Tensor(const Batch&)>& rows) {
  const at::NoGradGuard no_grad;
  const Team& team = pass.team();
  at::Tensor all;
  // A process with no batch of its own still needs the rows' width.
  for (int64_t step = team.rank() < pass.steps() ? team.rank() : 0; step < pass.steps();
       step += team.size()) {
    observer.throw_if_stopped();
    const Batch batch = pass.batch(step);
    const at::Tensor some = rows(batch);
    if (!all.defined()) all = at::zeros({pass.size(), some.size(1)}, some.options().dtype(at::kFloat));
    if (step % team.size() == team.rank()) all.narrow(0, batch.start, some.size(0)).copy_(some);
  }
  if (all.defined()) team.sum(all);
  return all;
}

at::Tensor single_view_scores(Model& model, const Pass& pass, Observer& observer) {
  model.eval();
  return compute_rows(pass, observer, [&](const Batch& batch) { return model.forward(batch.images); });
}

at::Tensor predicted_scores(Model& model, const Pass& pass, Observer& observer) {
  model.eval();
  const ScopedTask task(observer, "scoring", 0, pass.size());
  return compute_rows(pass, observer, [&](const Batch& batch) {
    observer.advance(batch.start);
    return model.predict(batch.images);
  });
}

}  // namespace imgnet
