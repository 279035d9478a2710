#include "models/suppression.h"

#include <ATen/ATen.h>

#include <algorithm>
#include "models/boxes.h"

namespace imgnet {
namespace {

constexpr int64_t values_an_object = sizeof(FoundObject) / sizeof(float);

void keep_the_surest(std::span<const float> scores, std::span<const Box> boxes, double least_score,
                     std::span<FoundObject> kept) {
  // Of equal scores, the first cell's wins.
  std::vector<std::pair<float, int64_t>> heap;
  for (int64_t i = 0; i < std::ssize(scores); ++i) {
    if (scores[i] > least_score) heap.emplace_back(scores[i], -i);
  }
  std::ranges::make_heap(heap);
  const int64_t classes = std::ssize(scores) / std::ssize(boxes);
  for (size_t count = 0; count < kept.size() && !heap.empty(); heap.pop_back()) {
    std::ranges::pop_heap(heap);
    const int64_t place = -heap.back().second;
    const FoundObject next{boxes[place / classes], heap.back().first, static_cast<float>(place % classes)};
    const auto covers = [&](const FoundObject& surer) {
      return surer.label == next.label && iou(surer.box, next.box) > most_overlap;
    };
    if (!is_empty(next.box) && std::ranges::none_of(kept.first(count), covers)) kept[count++] = next;
  }
}

}  // namespace

at::Tensor suppress_overlaps(const Outputs& cells, int64_t max_objects, double least_score) {
  const at::Tensor scores = cells.scores.detach().sigmoid().cpu().contiguous();
  const at::Tensor boxes = cells.boxes.detach().clamp(0, 1).cpu().contiguous();
  const at::Tensor rows = at::zeros({scores.size(0), max_objects * values_an_object}, at::kFloat);
  for (int64_t image = 0; image < scores.size(0); ++image) {
    keep_the_surest(items_in<float>(scores[image]), items_in<Box>(boxes[image]), least_score,
                    items_in<FoundObject>(rows[image]));
  }
  return rows.to(cells.scores.device());
}

std::span<const FoundObject> objects_in(const at::Tensor& rows, int64_t image, double threshold) {
  const std::span<const FoundObject> all = items_in<FoundObject>(rows[image]);
  return {all.begin(),
          std::ranges::find_if(all, [&](const FoundObject& each) { return each.score <= threshold; })};
}

}  // namespace imgnet
