#include "train/features.h"

#include "base/stopwatch.h"
#include "models/layers.h"
#include "store/safetensors.h"
#include "tasks/scoring.h"
#include "train/checkpoint.h"

namespace imgnet {

at::Tensor compute_features(Model& model, const Loader& loader, const std::vector<int64_t>& used,
                            const fs::path& progress_file, const std::string& key, Observer& observer) {
  const at::NoGradGuard no_grad;
  model.eval();
  const ProcessGroup& processes = loader.placement().processes;
  const int64_t batch_size = scoring_batch_size(loader.shape(), loader.placement().device);
  const int64_t count = std::ssize(used);
  at::Tensor features = at::empty({count, model.head()->weight.size(1)}, model.head()->weight.options());
  int64_t done = 0;
  if (fs::exists(progress_file)) {
    TensorFile saved = read_safetensors(progress_file);
    if (saved.metadata["key"] == key && saved.tensors.contains("features")) {
      done = saved.tensors["features"].size(0);
      features.narrow(0, 0, done).copy_(saved.tensors["features"]);
      observer.message(fmt::format("resuming after the features of {} images", done));
    }
  }
  done = std::stoll(processes.broadcast(std::to_string(done)));
  if (done > 0) processes.broadcast(features.narrow(0, 0, done));

  Stopwatch since_saved;
  const auto save = [&] {
    if (!progress_file.empty() && done > 0)
      write_safetensors(progress_file, {{{"features", features.narrow(0, 0, done)}}, {{"key", key}}});
    since_saved.restart();
  };
  const ScopedTask task(observer, "computing features", done, count);
  try {
    while (done < count) {
      const int64_t end = std::min(count, done + 4 * processes.size() * batch_size);
      const Pass pass = loader.in_order({used.begin() + done, used.begin() + end}, batch_size);
      features.slice(0, done, end).copy_(compute_rows(pass, observer, [&](const Batch& batch) {
        return model.features(batch.images);
      }));
      observer.advance(done = end);
      if (since_saved.seconds() > seconds_between_checkpoints) save();
    }
  } catch (const Interrupted&) {
    save();
    throw;
  }
  return features;
}

}  // namespace imgnet
