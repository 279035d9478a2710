#include "tasks/assignment.h"

#include <ATen/ATen.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "models/boxes.h"

namespace imgnet {
namespace {

constexpr size_t cells_an_object = 10;

// One image's cells.
struct Cells {
  std::span<const std::array<float, 2>> centres;  // the finest grid first
  std::span<const Box> boxes;
  std::span<const float> probabilities;
  size_t classes;
};

struct Claim {
  size_t cell;
  const Target* object;
  float overlap, alignment;
};

// Calls visit(cell, its squared distance from the box's middle, in the box's sides) for those within the box.
// A small box is widened to two of the finest cells, so that it has some.
template <typename Visit>
void for_each_within(const Cells& cells, const Box& box, const Visit& visit) {
  const auto side = [&](int axis) { return std::max(box[axis + 2] - box[axis], 4 * cells.centres[0][axis]); };
  const float across = 1 / side(0);
  const float down = 1 / side(1);
  for (size_t cell = 0; cell < cells.centres.size(); ++cell) {
    const float y = (cells.centres[cell][1] - (box[1] + box[3]) / 2) * down;
    if (std::abs(y) > 0.5F) continue;
    const float x = (cells.centres[cell][0] - (box[0] + box[2]) / 2) * across;
    if (std::abs(x) <= 0.5F) visit(cell, x * x + y * y);
  }
}

// Nearness to the middle decides while the cells know nothing yet.
std::vector<Claim> best_cells(const Cells& cells, const Target& object) {
  std::vector<Claim> claims;
  for_each_within(cells, object.box, [&](size_t cell, float distance) {
    const float overlap = std::max(iou(cells.boxes[cell], object.box), 0.01F);
    const float cube = overlap * overlap * overlap;
    const float sureness = std::sqrt(cells.probabilities[cell * cells.classes + object.label] + 1e-8F);
    claims.push_back({cell, &object, overlap, sureness * cube * cube * (1 - distance)});
  });
  const auto end = claims.begin() + static_cast<int64_t>(std::min(cells_an_object, claims.size()));
  std::ranges::partial_sort(claims, end, std::greater(), &Claim::alignment);
  return {claims.begin(), end};
}

// A cell that two objects want goes to the one that it overlaps more.
std::map<const Target*, std::vector<Claim>> assign(const Cells& cells, const std::vector<Target>& objects) {
  std::map<size_t, Claim> by_cell;
  for (const Target& object : objects) {
    for (const Claim& claim : object.ignored ? std::vector<Claim>() : best_cells(cells, object)) {
      Claim& held = by_cell.try_emplace(claim.cell, claim).first->second;
      if (claim.overlap > held.overlap) held = claim;
    }
  }
  std::map<const Target*, std::vector<Claim>> by_object;
  for (const auto& [cell, claim] : by_cell) by_object[claim.object].push_back(claim);
  return by_object;
}

// What a batch's cells should have said.
struct Lesson {
  at::Tensor scores;
  std::vector<int64_t> cells = {};  // those with an object, counted through the batch
  std::vector<float> boxes = {}, weights = {};
  float total_score = 0;

  // An object's best cell should give its best overlap as its score, and the others less. The root spreads
  // the lesson over more cells, which a short run needs.
  void add(const Cells& own, int64_t image, const std::vector<Target>& objects) {
    const std::span<float> wanted = items_in<float>(scores[image]);
    for (const Target& object : objects) {
      if (!object.ignored) continue;
      for_each_within(own, object.box, [&](size_t cell, float /*distance*/) {
        wanted[cell * own.classes + object.label] = own.probabilities[cell * own.classes + object.label];
      });
    }
    for (const auto& [object, claims] : assign(own, objects)) {
      const float best_alignment = std::ranges::max(claims, {}, &Claim::alignment).alignment;
      const float best_overlap = std::ranges::max(claims, {}, &Claim::overlap).overlap;
      for (const Claim& claim : claims) {
        weights.push_back(std::cbrt(claim.alignment / best_alignment));
        total_score += wanted[claim.cell * own.classes + object->label] = weights.back() * best_overlap;
        cells.push_back(image * scores.size(1) + static_cast<int64_t>(claim.cell));
        boxes.insert(boxes.end(), object->box.begin(), object->box.end());
      }
    }
  }
};

}  // namespace

at::Tensor aligned_loss(const Outputs& cells, const std::vector<std::vector<Target>>& objects) {
  const auto on_cpu = [](const at::Tensor& tensor) { return tensor.detach().cpu().contiguous(); };
  const at::Tensor probabilities = on_cpu(cells.scores).sigmoid();
  const at::Tensor boxes = on_cpu(cells.boxes);
  const at::Tensor centres = on_cpu(cells.centres);
  Lesson lesson{at::zeros_like(probabilities)};
  for (int64_t image = 0; image < boxes.size(0); ++image) {
    lesson.add({items_in<std::array<float, 2>>(centres), items_in<Box>(boxes[image]),
                items_in<float>(probabilities[image]), static_cast<size_t>(probabilities.size(2))},
               image, objects[image]);
  }

  const c10::Device device = cells.scores.device();
  const at::Tensor surprise = at::binary_cross_entropy_with_logits(cells.scores, lesson.scores.to(device), {},
                                                                   {}, at::Reduction::Sum) /
                              std::max(1.F, lesson.total_score);
  const at::Tensor found =
      cells.boxes.flatten(0, 1).index_select(0, at::tensor(lesson.cells, at::kLong).to(device));
  const at::Tensor truths = at::tensor(lesson.boxes, at::kFloat).view({found.size(0), 4}).to(device);
  const at::Tensor weights = at::tensor(lesson.weights, at::kFloat).to(device);
  // Unlike the IoU, the sides' errors have a gradient however wrong the box is.
  const at::Tensor sizes = at::maximum(truths.narrow(1, 2, 2) - truths.narrow(1, 0, 2), 2 * cells.centres[0]);
  const at::Tensor errors = ((found - truths).abs() / sizes.repeat({1, 2})).log1p().sum(1);
  const at::Tensor misfit = 2 * (1 - iou(found, truths)) + errors;
  return surprise / 2 + (misfit * weights).sum() / weights.sum().clamp_min(1);
}

}  // namespace imgnet
