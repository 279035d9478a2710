#include "kernels/cuda_graph.h"

#include <dlfcn.h>

namespace imgnet::kernels {

// A library of its own, so that a wheel built beside a CUDA torch still loads beside a CPU one.
std::unique_ptr<Replayer> make_replayer(const std::function<void()>& work) {
  static void* const library = dlopen("libimgnet_cuda.so", RTLD_NOW);
  if (library == nullptr) return nullptr;
  using Factory = Replayer* (*)(const std::function<void()>&);
  return std::unique_ptr<Replayer>(reinterpret_cast<Factory>(dlsym(library, "imgnet_new_replayer"))(work));
}

}  // namespace imgnet::kernels
