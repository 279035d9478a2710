#include "train/check.h"

#include <algorithm>
#include <map>
#include <set>

#include "data/decoding.h"
#include "data/groups.h"
#include "data/near_copies.h"
#include "data/pixel_range.h"
#include "image/pixels.h"
#include "tasks/task.h"

namespace imgnet {
namespace {

using Size = std::array<int64_t, 2>;

struct Inspection {
  std::vector<Size> sizes;
  std::vector<Thumbnail> thumbnails;
  Failures failures;
};

// Sets the digests. Only the files that can be read get a size and a thumbnail.
Inspection inspect(Dataset& dataset, const FallbackDecoder& fallback, Observer& observer) {
  const PixelFormat format{{3, 96, 96}, find_pixel_range(dataset, fallback)};
  dataset.range = format.range;
  std::vector<Sample>& samples = dataset.samples;
  if (dataset.pixels.defined())
    return {{samples.size(), {dataset.shape().width, dataset.shape().height}},
            make_thumbnails(to_bytes(dataset.pixels, format.range)),
            {}};
  const ScopedTask task(observer, "reading images", 0, std::ssize(samples));
  Inspection found;
  for (int64_t start = 0; start < std::ssize(samples); start += reading_chunk(format.shape)) {
    std::vector<Picture> files;
    for (int64_t i = start; i < std::min(std::ssize(samples), start + reading_chunk(format.shape)); ++i)
      files.emplace_back(fs::path(samples[i].path));
    const ReadImages images = read_images(files, format, fallback, observer, start);
    const std::vector<uint64_t> digests = image_digests(images.pixels);
    const std::vector<Thumbnail> thumbnails = make_thumbnails(images.pixels);
    for (int64_t i = 0; i < std::ssize(files); ++i) {
      samples[start + i].digest = digests[i];
      if (!images.failures[i].empty()) {
        found.failures[start + i] = images.failures[i];
        continue;
      }
      found.sizes.push_back(images.sizes[i]);
      found.thumbnails.push_back(thumbnails[i]);
    }
  }
  return found;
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
    images.push_back({{"path", sample.path},
                      {"label", task_of(dataset).label_text(dataset, sample)},
                      {"split", split_name(sample.split)}});
  }
  return images;
}

Json describe_counts(const Dataset& dataset) {
  Json by_split = Json::object();
  for (const Split split : {Split::train, Split::val, Split::test}) {
    if (dataset.indices(split).empty()) continue;
    Json::object_t by_class;
    for (size_t label = 0; const int64_t count : dataset.class_counts(split))
      by_class.emplace_back(dataset.classes[label++], count);
    if (const int64_t empty = dataset.label_counts(split).back(); empty > 0) by_class.emplace_back("", empty);
    by_split[split_name(split)] = by_class;
  }
  return by_split;
}

Json describe_relations(const Dataset& dataset) {
  Json lists;
  for (const char* list : {"duplicates", "near_copies", "look_alikes", "across_splits", "conflicts"})
    lists[list] = Json::array();
  for (const std::vector<int64_t>& related : related_samples(dataset)) {
    if (differ_in(dataset, related, &Sample::split))
      lists["across_splits"].push_back(describe_group(dataset, related));
  }
  const auto sets_by = [&](uint64_t Sample::* key) {
    std::map<uint64_t, std::vector<int64_t>> sets;
    for (int64_t i = 0; i < std::ssize(dataset.samples); ++i) sets[dataset.samples[i].*key].push_back(i);
    std::erase_if(sets, [](const auto& set) { return set.first == 0 || set.second.size() < 2; });
    return sets;
  };
  for (const auto& [key, copies] : sets_by(&Sample::digest)) {
    lists["duplicates"].push_back(describe_group(dataset, copies));
    if (differ_in(dataset, copies, [&](const Sample& sample) { return dataset.label_of(sample); }))
      lists["conflicts"].push_back(describe_group(dataset, copies));
  }
  for (const auto& [key, copies] : sets_by(&Sample::near_copy)) {
    if (differ_in(dataset, copies, &Sample::digest))
      lists["near_copies"].push_back(describe_group(dataset, copies));
  }
  for (const auto& [key, alikes] : sets_by(&Sample::look_alike)) {
    if (dataset.samples[alikes[0]].near_copy == 0 || differ_in(dataset, alikes, &Sample::near_copy))
      lists["look_alikes"].push_back(describe_group(dataset, alikes));
  }
  return lists;
}

}  // namespace

Json check_dataset(Dataset dataset, const std::string& group, const FallbackDecoder& fallback,
                   Observer& observer) {
  const Task& task = usual_task(dataset);
  Json stop;
  const auto as_training_would = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      if (stop.is_null()) stop = error.what();
    }
  };
  as_training_would([&] { task.check_trainable(dataset); });
  as_training_would([&] { group_by_pattern(dataset, group); });
  const Inspection found = inspect(dataset, fallback, observer);
  as_training_would([&] { check_losses(dataset, found.failures); });
  skip_failures(dataset, found.failures);
  as_training_would([&] { task.check_trainable(dataset); });
  find_near_copies(dataset, found.thumbnails);

  Json report{{"layout", dataset.layout},
              {"task", dataset.task},
              {"images", dataset.samples.size()},
              {"classes", dataset.classes},
              {"counts", describe_counts(dataset)},
              {"sizes", describe_sizes(found.sizes)},
              {"pixel_range", dataset.range.empty() ? Json() : Json{dataset.range.low, dataset.range.high}},
              {"notes", dataset.notes},
              {"skipped", Json::array()},
              {"stop", stop}};
  for (const std::vector<std::string>& warnings : {dataset.warnings, task.warnings(dataset)})
    std::ranges::copy(warnings, std::back_inserter(report["notes"]));
  for (const Skipped& file : dataset.skipped)
    report["skipped"].push_back({{"path", file.path}, {"reason", file.reason}});
  report.update(describe_relations(dataset));
  return report;
}

}  // namespace imgnet
