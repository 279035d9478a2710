#include "train/features.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

#include "base/random.h"
#include "models/views.h"
#include "store/safetensors.h"
#include "tasks/scoring.h"
#include "train/checkpoint.h"

namespace imgnet {

FeatureStore::FeatureStore(fs::path file, Placement placement, Observer& observer)
    : file_(std::move(file)), placement_(std::move(placement)), observer_(observer) {
  NamedTensors saved = fs::exists(file_) ? read_safetensors(file_).tensors : NamedTensors();
  Json shapes = Json::object();
  for (const auto& [key, rows] : tensors_under(saved, "features/")) {
    if (rows.dim() == 2 && saved["samples/" + key].defined() &&
        saved["samples/" + key].numel() == rows.size(0))
      shapes[key] = rows.sizes().vec();
  }
  shapes = Json::parse(placement_.processes.broadcast(to_text(shapes)));
  for (const auto& [key, shape] : shapes.items()) {
    const at::Tensor rows = at::empty(shape.get<std::vector<int64_t>>(), at::kFloat);
    const at::Tensor samples = at::empty({rows.size(0)}, at::kLong);
    for (const auto& [prefix, tensor] : {std::pair{"features/", rows}, {"samples/", samples}}) {
      if (placement_.processes.leads()) tensor.copy_(saved[prefix + key]);
      placement_.processes.broadcast(tensor);
    }
    tables_[key] = {{rows}, {samples.data_ptr<int64_t>(), samples.data_ptr<int64_t>() + samples.numel()}};
    observer.message(fmt::format("resuming after the features of {} images", rows.size(0)));
  }
}

at::Tensor FeatureStore::rows(const TrainedModel& trained, const Source& source, const Dataset& decoded,
                              const std::vector<int64_t>& samples) {
  trained.model->eval();
  const Targets targets = trained.task->targets(decoded);
  const std::string data = placement_.processes.broadcast(fingerprint(decoded, targets));
  // Each image passes once, so a GPU gains nothing from holding them all.
  const Loader loader(decoded, targets, trained.preprocessing,
                      {placement_.device, placement_.device.is_cpu(), placement_.processes});
  const std::vector<FeatureSource> nets = trained.model->feature_sources();
  const int64_t views = count_views(source.views);
  std::vector<at::Tensor> parts;
  for (const FeatureSource& own : nets) {
    const Precision precision = scoring_precision(*own.net, placement_.device, trained.precision);
    const std::string weights = &own == &nets.back() ? source.weights : own.weights;
    const std::vector<int64_t> widths = own.net->feature_widths();
    const at::Tensor& sum = parts.emplace_back(
        at::zeros({std::ssize(samples), std::reduce(widths.begin(), widths.end())}, at::kFloat));
    for (int64_t view = 0; view < views && !samples.empty(); ++view) {
      const Json key{data, weights, sum.size(1), view_name(source.views, view), precision_name(precision)};
      Table& table = tables_[fmt::format("{:016x}", hash_text(to_text(key)))];
      complete(table, loader, samples, [&](const Batch& batch) {
        const ScopedPrecision scope(*own.net, placement_.device, precision);
        return own.net->features(view_of(source.views, view, batch.images));
      });
      std::vector<int64_t> places(decoded.samples.size());
      for (int64_t row = 0; row < std::ssize(table.samples); ++row) places[table.samples[row]] = row;
      if (table.chunks.size() > 1) table.chunks = {at::cat(table.chunks)};
      const at::Tensor wanted = at::tensor(places, at::kLong).index_select(0, at::tensor(samples, at::kLong));
      sum.add_(table.chunks.front().index_select(0, wanted), 1 / static_cast<double>(views));
    }
  }
  return parts.size() == 1 ? parts.front() : at::cat(parts, 1);
}

void FeatureStore::complete(Table& table, const Loader& loader, const std::vector<int64_t>& samples,
                            const std::function<at::Tensor(const Batch&)>& compute) {
  const std::unordered_set<int64_t> done(table.samples.begin(), table.samples.end());
  std::vector<int64_t> missing = samples;
  std::erase_if(missing, [&](int64_t i) { return done.contains(i); });
  if (missing.empty()) return;
  const int64_t batch_size = scoring_batch_size(loader.shape(), placement_.device);
  const int64_t count = std::ssize(missing);
  const ScopedTask task(observer_, "computing features", 0, count);
  for (int64_t begin = 0, end = 0; begin < count; begin = end) {
    end = std::min(count, begin + 4 * placement_.processes.size() * batch_size);
    const std::vector<int64_t> some(missing.begin() + begin, missing.begin() + end);
    table.chunks.push_back(compute_rows(loader.in_order(some, batch_size), observer_, compute).cpu());
    table.samples.insert(table.samples.end(), some.begin(), some.end());
    observer_.advance(end);
    if (since_saved_.seconds() > seconds_between_checkpoints) save();
  }
}

void FeatureStore::save() {
  TensorFile file{{}, {{"key", "by table"}}};
  for (auto& [key, table] : tables_) {
    if (table.chunks.size() > 1) table.chunks = {at::cat(table.chunks)};
    if (table.chunks.empty()) continue;
    file.tensors["features/" + key] = table.chunks.front();
    file.tensors["samples/" + key] = at::tensor(table.samples, at::kLong);
  }
  if (!file_.empty() && !file.tensors.empty()) write_safetensors(file_, file);
  since_saved_.restart();
}

}  // namespace imgnet
