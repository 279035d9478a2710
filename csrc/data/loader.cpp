#include "data/loader.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "base/random.h"
#include "data/regions.h"

namespace imgnet {

Batch Pass::batch(int64_t step) const {
  const int64_t start = step * batch_size_;
  const int64_t end = step + 1 == steps_ ? size() : start + batch_size_;
  const at::Tensor indices = indices_.slice(0, start, end);
  const at::Tensor targets = targets_.slice(0, start, end);
  if (pixels_.is_floating_point())
    return {pixels_.index_select(0, indices.to(pixels_.device())), targets, start};
  kernels::GatherPlan plan = preprocessing_.plan(indices);
  if (augmentation_ == nullptr) return {kernels::gather_images(pixels_, plan), targets, start};
  const at::Tensor boxes = all_boxes_.defined() ? all_boxes_.index_select(0, indices) : at::Tensor();
  augmentation_->draw(plan, boxes, preprocessing_.shape, epoch_);
  Batch batch{kernels::gather_images(pixels_, plan), targets, start};
  if (boxes.defined()) {
    batch.boxes = boxes.to(pixels_.device());
    batch.regions = draw_regions(boxes, indices, seed_, epoch_).to(pixels_.device());
  }
  return batch;
}

Pass Pass::first_steps(int64_t count) const {
  Pass part = *this;
  if (count >= steps_) return part;
  part.steps_ = count;
  part.indices_ = indices_.slice(0, 0, count * batch_size_);
  part.targets_ = targets_.slice(0, 0, count * batch_size_);
  if (boxes_.defined()) part.boxes_ = boxes_.slice(0, 0, count * batch_size_);
  return part;
}

Loader::Loader(const Dataset& decoded, Preprocessing preprocessing, c10::Device device)
    : pixels_(decoded.pixels.to(device)),
      labels_(at::tensor(decoded.labels(), at::kLong)),
      boxes_(decoded.boxes()),
      preprocessing_(std::move(preprocessing)) {}

Pass Loader::in_order(const std::vector<int64_t>& indices, int64_t batch_size) const {
  Pass pass;
  pass.pixels_ = pixels_;
  pass.indices_ = at::tensor(indices, at::kLong);
  pass.targets_ = labels_.index_select(0, pass.indices_).to(pixels_.device());
  pass.all_boxes_ = boxes_;
  if (boxes_.defined()) pass.boxes_ = boxes_.index_select(0, pass.indices_).to(pixels_.device());
  pass.preprocessing_ = preprocessing_;
  pass.batch_size_ = batch_size;
  // A last batch of one joins the batch before it, since BatchNorm cannot train on one image.
  const int64_t count = pass.size();
  pass.steps_ = count / batch_size + (count % batch_size > (count > batch_size ? 1 : 0) ? 1 : 0);
  return pass;
}

Pass Loader::shuffled(std::vector<int64_t> indices, int64_t batch_size, const Augmentation& augmentation,
                      uint64_t seed, int64_t epoch) const {
  Random(seed, Draw::order, epoch).shuffle(indices);
  Pass pass = in_order(indices, batch_size);
  pass.augmentation_ = &augmentation;
  pass.epoch_ = epoch;
  pass.seed_ = seed;
  return pass;
}

}  // namespace imgnet
