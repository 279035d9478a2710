#include "machine/device.h"

#include <ATen/ATen.h>
#include <ATen/Parallel.h>
#include <dlfcn.h>

#include "base/errors.h"
#include "base/files.h"

namespace imgnet {
namespace {

// The driver's own library is small, and knows of CUDA_VISIBLE_DEVICES.
bool driver_sees_a_gpu() {
  void* const driver = dlopen("libcuda.so.1", RTLD_LAZY);
  if (driver == nullptr) return false;
  const auto start = reinterpret_cast<int (*)(unsigned)>(dlsym(driver, "cuInit"));
  const auto count_devices = reinterpret_cast<int (*)(int*)>(dlsym(driver, "cuDeviceGetCount"));
  int count = 0;
  return start != nullptr && count_devices != nullptr && start(0) == 0 && count_devices(&count) == 0 &&
         count > 0;
}

struct Gpu {
  bool usable = false;
  std::string problem = {};  // empty if there is no GPU at all
};

Gpu find_gpu() {
  Dl_info torch{};
  dladdr(reinterpret_cast<const void*>(&at::get_num_threads), &torch);
  const fs::path backend = fs::path(torch.dli_fname).replace_filename("libtorch_cuda.so");
  if (!driver_sees_a_gpu()) return {};
  if (!fs::exists(backend)) return {false, "this is torch's CPU build"};
  // Loading it is what registers the backend.
  if (dlopen(backend.c_str(), RTLD_LAZY) == nullptr) return {false, dlerror()};
  try {
    at::ones({1}, at::kCUDA).item<float>();
    return {true};
  } catch (const c10::Error& error) {
    const std::string text = error.what_without_backtrace();
    return {false, text.find("no kernel image") != std::string::npos
                       ? "this build of torch has no kernels for it"
                       : text.substr(0, text.find('\n'))};
  }
}

const Gpu& gpu() {
  static const Gpu found = find_gpu();
  return found;
}

}  // namespace

c10::Device choose_device(const std::string& name) {
  if (name == "cpu") return c10::kCPU;
  if (gpu().usable) return c10::kCUDA;
  if (name == "auto") return c10::kCPU;
  throw Error("device is cuda, but {}.\nUse device cpu, or check the driver and the torch build.",
              gpu().problem.empty() ? "torch finds no GPU" : "the GPU cannot be used: " + gpu().problem);
}

void note_unusable_gpu(const std::string& name, Observer& observer) {
  if (name == "auto" && !gpu().problem.empty())
    observer.message(fmt::format("note: using the CPU, since the GPU cannot be used: {}", gpu().problem));
}

}  // namespace imgnet
