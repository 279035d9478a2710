#include "data/check.h"

#include <algorithm>
#include <map>
#include <set>

#include "data/groups.h"
#include "data/layout.h"

namespace imgnet {
namespace {

using Size = std::array<int64_t, 2>;

// Sets the digests, and moves unreadable files to `skipped`.
std::vector<Size> read_sizes(Dataset& dataset, const FallbackDecoder& fallback, Observer& observer) {
  if (dataset.pixels.defined())
    return {dataset.samples.size(), {dataset.shape().width, dataset.shape().height}};
  constexpr ImageShape thumbnail{3, 96, 96};
  const std::vector<Sample> all = std::exchange(dataset.samples, {});
  const ScopedTask task(observer, "reading images", 0, std::ssize(all));
  std::vector<Size> sizes;
  for (int64_t start = 0; start < std::ssize(all); start += reading_chunk(thumbnail)) {
    std::vector<Picture> files;
    for (int64_t i = start; i < std::min(std::ssize(all), start + reading_chunk(thumbnail)); ++i)
      files.emplace_back(fs::path(all[i].path));
    const ReadImages images = read_images(files, thumbnail, fallback, observer, start);
    const std::vector<uint64_t> digests = image_digests(images.pixels);
    for (size_t i = 0; i < files.size(); ++i) {
      if (images.failures[i].empty()) {
        dataset.samples.emplace_back(all[start + i]).digest = digests[i];
        sizes.push_back(images.sizes[i]);
      } else {
        dataset.skipped.push_back({all[start + i].path, images.failures[i]});
      }
    }
  }
  return sizes;
}

Json describe_sizes(std::vector<Size> sizes) {
  if (sizes.empty()) return nullptr;
  std::ranges::sort(sizes, {}, [](const Size& size) { return std::pair(size[0] * size[1], size[0]); });
  return {{"smallest", sizes.front()},
          {"median", sizes[sizes.size() / 2]},
          {"largest", sizes.back()},
          {"different", std::set(sizes.begin(), sizes.end()).size()}};
}

template <typename Field>
bool differ_in(const Dataset& dataset, const std::vector<int64_t>& group, Field field) {
  return std::ranges::any_of(group, [&](int64_t i) {
    return std::invoke(field, dataset.samples[i]) != std::invoke(field, dataset.samples[group[0]]);
  });
}

Json describe_group(const Dataset& dataset, const std::vector<int64_t>& group) {
  Json images = Json::array();
  for (const int64_t i : group) {
    const Sample& sample = dataset.samples[i];
    images.push_back(
        {{"path", sample.path}, {"label", dataset.name_of(sample)}, {"split", split_name(sample.split)}});
  }
  return images;
}

}  // namespace

Json check_dataset(Dataset dataset, const Options& options, const FallbackDecoder& fallback,
                   Observer& observer) {
  group_by_pattern(dataset, options.text("group"));
  const Json sizes = describe_sizes(read_sizes(dataset, fallback, observer));
  dataset.notes.insert(dataset.notes.end(), dataset.warnings.begin(), dataset.warnings.end());
  Json report{{"layout", dataset.layout},
              {"images", dataset.samples.size()},
              {"classes", dataset.classes},
              {"counts", Json::object()},
              {"sizes", sizes},
              {"notes", dataset.notes}};
  for (const char* list : {"skipped", "duplicates", "across_splits", "conflicts"})
    report[list] = Json::array();
  for (const Split split : {Split::train, Split::val, Split::test}) {
    const std::vector<int64_t> counts = dataset.label_counts(split);
    if (std::ranges::max(counts) == 0) continue;
    Json& by_class = report["counts"][split_name(split)];
    for (size_t label = 0; label < dataset.classes.size(); ++label)
      by_class[dataset.classes[label]] = counts[label];
    if (counts.back() > 0) by_class[""] = counts.back();
  }
  for (const Skipped& file : dataset.skipped)
    report["skipped"].push_back({{"path", file.path}, {"reason", file.reason}});
  for (const std::vector<int64_t>& related : related_samples(dataset)) {
    if (differ_in(dataset, related, &Sample::split))
      report["across_splits"].push_back(describe_group(dataset, related));
    std::map<uint64_t, std::vector<int64_t>> identical;
    for (const int64_t i : related) identical[dataset.samples[i].digest].push_back(i);
    for (const auto& [digest, copies] : identical) {
      if (copies.size() > 1) report["duplicates"].push_back(describe_group(dataset, copies));
      if (differ_in(dataset, copies, [&](const Sample& sample) { return dataset.label_of(sample); }))
        report["conflicts"].push_back(describe_group(dataset, copies));
    }
  }
  return report;
}

}  // namespace imgnet
