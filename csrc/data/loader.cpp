#include "data/loader.h"

#include <ATen/ATen.h>

#include <algorithm>

#include "base/random.h"
#include "kernels/dispatch.h"

namespace imgnet {
namespace {

// As much again must be left for the model's work.
bool fits_on(c10::Device device, const at::Tensor& pixels) {
  if (pixels.device().type() == device.type()) return true;
  try {
    at::empty({2 * static_cast<int64_t>(pixels.nbytes())}, at::device(device).dtype(at::kByte));
    return true;
  } catch (const c10::OutOfMemoryError&) {
    return false;
  }
}

// A share has two rows or more, for BatchNorm. Returns it and its length.
std::pair<Share, int64_t> share_of(int64_t rows, const ProcessGroup& processes) {
  const int64_t shares = std::clamp<int64_t>(rows / 2, 1, processes.size());
  const int64_t own = processes.rank() % shares;
  const int64_t length = rows * (own + 1) / shares - rows * own / shares;
  const double weight =
      processes.rank() < shares ? static_cast<double>(length) / static_cast<double>(rows) : 0;
  return {{rows * own / shares, rows, weight}, length};
}

}  // namespace

Pass::Rows Pass::gather(int64_t begin, int64_t end) const {
  const c10::Device device = labels_.device();
  const at::Tensor indices = indices_.slice(0, begin, end);
  const at::Tensor boxes = all_boxes_.index_select(0, indices);
  if (pixels_.is_floating_point())
    return {begin, end, pixels_.index_select(0, indices.to(pixels_.device())).to(device), boxes};
  kernels::GatherPlan plan = preprocessing_.plan(indices);
  if (augmentation_ != nullptr) augmentation_->draw(plan, boxes, preprocessing_.shape, epoch_);
  if (!streams_) return {begin, end, kernels::gather_images(pixels_, plan), boxes};
  // From pinned memory the GPU copies by itself, while the next rows are picked.
  at::Tensor staged = at::empty({end - begin, pixels_.size(1), pixels_.size(2), pixels_.size(3)},
                                pixels_.options().pinned_memory(device.is_cuda()));
  at::index_select_out(staged, pixels_, 0, indices);
  plan.indices = at::arange(end - begin, at::kLong);
  return {begin, end, kernels::gather_images(staged.to(device, at::kByte, /*non_blocking=*/true), plan),
          boxes};
}

Batch Pass::batch(int64_t step) const {
  const int64_t start = step * batch_size_;
  const int64_t rows = step + 1 == steps_ ? size() - start : batch_size_;
  const auto [share, length] = share_of(rows, augmentation_ != nullptr ? processes_ : ProcessGroup());
  const int64_t begin = start + share.offset;
  if (begin < gathered_.begin || begin + length > gathered_.end) {
    // ATen's operators cost more to launch than to run, so they make many batches at once.
    const bool ahead = processes_.size() == 1 && kernels::table_for(labels_) == nullptr;
    const int64_t batches =
        ahead ? std::clamp<int64_t>((1 << 24) / (length * preprocessing_.shape.values()), 1, 64) : 1;
    gathered_ = {};  // its memory serves the next
    gathered_ = gather(begin, std::min(size(), begin + batches * length));
  }
  const auto own = [&, count = length](const at::Tensor& all) {
    return all.narrow(0, begin - gathered_.begin, count);
  };
  Batch batch{own(gathered_.images), labels_.narrow(0, begin, length), start, share};
  if (augmentation_ != nullptr) {
    batch.indices = indices_.narrow(0, begin, length);
    batch.boxes = own(gathered_.boxes);
    batch.marks = all_marks_.index_select(0, batch.indices);
  }
  return batch;
}

Pass Pass::first_steps(int64_t count) const {
  Pass part = *this;
  if (count >= steps_) return part;
  part.steps_ = count;
  part.indices_ = indices_.slice(0, 0, count * batch_size_);
  part.labels_ = labels_.slice(0, 0, count * batch_size_);
  return part;
}

Loader::Loader(const Dataset& decoded, Targets targets, Preprocessing preprocessing, Placement placement)
    : placement_(std::move(placement)),
      streams_(placement_.resident ? !*placement_.resident : !fits_on(placement_.device, decoded.pixels)),
      pixels_(streams_ ? decoded.pixels : decoded.pixels.to(placement_.device)),
      targets_(std::move(targets)),
      preprocessing_(std::move(preprocessing)) {}

Pass Loader::in_order(const std::vector<int64_t>& indices, int64_t batch_size) const {
  Pass pass;
  pass.pixels_ = pixels_;
  pass.streams_ = streams_;
  pass.processes_ = placement_.processes;
  pass.indices_ = at::tensor(indices, at::kLong);
  pass.labels_ = targets_.labels.index_select(0, pass.indices_).to(placement_.device);
  pass.all_boxes_ = targets_.boxes;
  pass.all_marks_ = targets_.marks;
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
  return pass;
}

}  // namespace imgnet
