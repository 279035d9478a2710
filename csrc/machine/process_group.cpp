#include "machine/process_group.h"

#include <ATen/Functions.h>
#include <ATen/core/dispatch/Dispatcher.h>
#include <ATen/core/grad_mode.h>

#include "base/errors.h"

namespace imgnet {

void ProcessGroup::sum(const at::Tensor& tensor) const {
  if (size_ == 1) return;
  // By name, since c10d's own classes change from one torch release to the next.
  const auto call = [](const char* name, std::vector<c10::IValue> arguments) {
    const c10::OperatorHandle collective = c10::Dispatcher::singleton().findSchemaOrThrow(name, "");
    collective.schema().checkAndNormalizeInputs(arguments);  // adds the defaults of newer arguments
    collective.callBoxed(arguments);
  };
  const at::NoGradGuard no_grad;
  try {
    call("_c10d_functional::all_reduce_", {tensor, "sum", group_});
    call("_c10d_functional::wait_tensor", {tensor});
  } catch (const std::exception& error) {
    const std::string_view cause = error.what();
    throw Error("lost touch with another process of this job ({}).\nStart the job again, with --resume.",
                cause.substr(0, cause.find('\n')));
  }
}

bool ProcessGroup::any(bool own) const {
  if (size_ == 1) return own;
  const at::Tensor votes = at::full({1}, own ? 1 : 0, at::kInt);
  sum(votes);
  return votes.item<int>() > 0;
}

void ProcessGroup::broadcast(const at::Tensor& tensor) const {
  if (size_ == 1) return;
  const at::NoGradGuard no_grad;
  const at::Tensor shared =
      leads() ? tensor.detach().contiguous() : at::zeros(tensor.sizes(), tensor.options());
  sum(shared);
  if (!leads()) tensor.copy_(shared);
}

std::string ProcessGroup::broadcast(const std::string& own) const {
  if (size_ == 1) return own;
  const at::Tensor length = at::full({1}, std::ssize(own), at::kLong);
  broadcast(length);
  std::string text = own;
  text.resize(length.item<int64_t>());
  if (!text.empty()) broadcast(at::from_blob(text.data(), {std::ssize(text)}, at::kByte));
  return text;
}

}  // namespace imgnet
