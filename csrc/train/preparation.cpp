#include "train/preparation.h"

#include "base/random.h"
#include "data/decoding.h"
#include "data/groups.h"
#include "data/manifest.h"
#include "data/near_copies.h"

namespace imgnet {
namespace {

// Pixels are left out, since another CPU may round a few otherwise.
void check_same_data(const Dataset& dataset, const ProcessGroup& processes) {
  if (processes.size() == 1) return;
  uint64_t hash = 0;
  for (const Sample& sample : dataset.samples)
    hash = mix(mix(mix(hash, hash_text(fs::path(sample.path).filename().native())), dataset.label_of(sample)),
               static_cast<uint64_t>(sample.split));
  const std::string own = fmt::format("{} images (hash {:016x})", dataset.samples.size(), hash);
  const std::string leaders = processes.broadcast(own);
  if (processes.any(own != leaders))
    throw Error(
        "the processes have different data: the first has {}, and this one {}.\nGive every machine the same "
        "files.",
        leaders, own);
}

}  // namespace

Dataset prepare_data(Dataset found, Planner& planner, const std::optional<Pretrained>& pretrained,
                     const std::optional<Resumption>& resumed, const FallbackDecoder& fallback,
                     Observer& observer) {
  const Task& task = planner.task();
  const InputPlan input = planner.plan_input(found, pretrained ? &*pretrained : nullptr, fallback);
  const std::vector<std::string>& classes =
      input.classes.empty() && resumed ? resumed->position().classes : input.classes;
  if (!classes.empty()) match_classes(found, classes);
  task.check_trainable(found);
  group_by_pattern(found, input.group, /*may_miss=*/resumed.has_value());

  const at::Tensor arrays = found.pixels;
  Dataset dataset = decode(std::move(found), input.format, fallback, observer);
  task.check_trainable(dataset);
  if (pretrained && !resumed) pretrained->trained_on.mark_seen(dataset, arrays, fallback, observer);
  find_near_copies(dataset);
  const size_t unread = dataset.skipped.size();
  make_splits(dataset, planner.plan_splits(dataset));
  if (resumed) {
    dataset.skipped.resize(unread);
    resumed->restore(dataset, task);
  }
  for (std::string& warning : task.warnings(dataset)) dataset.warn(std::move(warning));
  check_same_data(dataset, planner.placement().processes);
  return dataset;
}

}  // namespace imgnet
