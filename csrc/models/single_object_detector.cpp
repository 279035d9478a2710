#include "models/single_object_detector.h"

#include "models/boxes.h"

namespace imgnet {
namespace {

at::Tensor with_nothing(const at::Tensor& logits) { return at::constant_pad_nd(logits, {0, 1}); }

at::Tensor with_mirror_images(const at::Tensor& images) { return at::cat({images, images.flip(3)}); }

// The cells that agree with the surest one vote on the box.
at::Tensor vote(const Outputs& cells) {
  if (!cells.objectness.defined()) return cells.boxes.squeeze(1);
  const at::Tensor surest = cells.boxes.take_along_dim(cells.objectness.argmax(1).view({-1, 1, 1}), 1);
  const at::Tensor agreement = (iou(cells.boxes, surest) - 0.5).clamp_min(1e-6);
  const at::Tensor weights = (2 * at::log_sigmoid(cells.objectness) + agreement.log()).softmax(1);
  return (cells.boxes * weights.unsqueeze(2)).sum(1);
}

}  // namespace

at::Tensor SingleObjectDetector::subjects(const at::Tensor& images, const at::Tensor& boxes) const {
  return crop(images, boxes, crop_side_);
}

Outputs SingleObjectDetector::training_outputs(const at::Tensor& images,
                                               const std::vector<at::Tensor>& extras) {
  Outputs outputs = locate(images);
  std::vector<at::Tensor> crops;
  for (const at::Tensor& part : extras.front().split(images.size(0))) crops.push_back(subjects(images, part));
  outputs.scores = with_nothing(read(at::cat(crops), images.size(0)).logits);
  return outputs;
}

at::Tensor SingleObjectDetector::find(const at::Tensor& images, bool mirrored_too) {
  const int64_t count = images.size(0);
  Outputs cells = locate(mirrored_too ? with_mirror_images(images) : images);
  const auto over_views = [&](const at::Tensor& rows) {
    return rows.view({-1, count, rows.size(1)}).mean(0);
  };
  std::vector<at::Tensor> gates;
  if (cells.objectness.defined()) gates.push_back(over_views(cells.objectness.amax(1, /*keepdim=*/true)));
  if (mirrored_too) {
    const std::vector<at::Tensor> sides = cells.boxes.slice(0, count).unbind(2);
    const at::Tensor turned_back = at::stack({1 - sides[2], sides[1], 1 - sides[0], sides[3]}, 2);
    cells.boxes = at::cat({cells.boxes.slice(0, 0, count), turned_back}, 1);
    cells.objectness = at::cat(cells.objectness.split(count), 1);
  }
  const at::Tensor corners = vote(cells).clamp(0, 1).view({count, 2, 2});
  const at::Tensor boxes = at::cat({corners.amin(1), corners.amax(1)}, 1);

  const at::Tensor crops = subjects(images, boxes.detach());
  const Reading reading = read(mirrored_too ? with_mirror_images(crops) : crops, count);
  if (reading.familiarity.defined()) gates.push_back(over_views(reading.familiarity));
  at::Tensor scores = with_nothing(over_views(reading.logits)).log_softmax(1);
  // There is an object only if every part says so.
  for (const at::Tensor& gate : gates) {
    const at::Tensor both = scores + at::log_sigmoid(gate);
    scores = at::cat({both.slice(1, 0, -1), at::logaddexp(both.slice(1, -1), at::log_sigmoid(-gate))}, 1);
  }
  return at::cat({scores, boxes}, 1);
}

}  // namespace imgnet
