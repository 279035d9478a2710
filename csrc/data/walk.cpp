#include "data/walk.h"

#include <algorithm>
#include <queue>
#include <set>

#include "base/text.h"
#include "image/reader.h"

namespace imgnet {
namespace {

class Walker {
 public:
  explicit Walker(fs::path root) : root_(std::move(root)) {}

  FoundImages walk() && {
    visit({});
    // Links wait until the real folders are done, so that a link to one of those does not claim it.
    for (; !links_.empty(); links_.pop()) visit(links_.front());
    std::ranges::sort(found_.files);
    std::ranges::sort(found_.tables);
    return std::move(found_);
  }

 private:
  void visit(const fs::path& relative) {
    const fs::path folder = root_ / relative;
    std::error_code failure;
    const fs::path real = fs::canonical(folder, failure);
    if (!visited_.insert(real).second || leads_above_root(real)) return;
    const auto holds = [&](const char* name) { return fs::exists(folder / name, failure); };
    const bool is_run =
        ((holds("model.safetensors") || holds("config.json")) && holds("split.csv")) || holds("sweep.json");
    if (is_run && !relative.empty()) return;

    const std::string prefix = relative / "";
    std::vector<std::pair<fs::path, bool>> subfolders;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
      const fs::path name = entry.path().filename();
      if (name.native().starts_with('.') || name == "__MACOSX" || name == "@eaDir") continue;
      std::error_code broken_link;
      if (entry.is_directory(broken_link)) {
        subfolders.emplace_back(relative / name, entry.is_symlink());
      } else if (looks_like_image(entry.path())) {
        found_.files.push_back(prefix + name.native());
      } else if (const std::string kind = lowercase(name.extension().native());
                 kind == ".csv" || kind == ".tsv") {
        found_.tables.push_back(prefix + name.native());
      }
    }
    if (failure) found_.skipped.push_back({folder, "a folder that cannot be listed: " + failure.message()});
    std::ranges::sort(subfolders);
    for (const auto& [subfolder, is_link] : subfolders) is_link ? links_.push(subfolder) : visit(subfolder);
  }

  // A link to a folder that holds the root is a loop, and would bring in the root's neighbours.
  bool leads_above_root(const fs::path& real) const {
    return real != real_root_ && std::ranges::mismatch(real, real_root_).in1 == real.end();
  }

  fs::path root_;
  fs::path real_root_ = fs::canonical(root_);
  std::set<fs::path> visited_;
  std::queue<fs::path> links_;
  FoundImages found_;
};

}  // namespace

FoundImages find_images(const fs::path& folder) {
  std::error_code failure;
  if (!fs::exists(folder, failure)) throw Error("there is no folder {}.", folder.string());
  if (!fs::is_directory(folder)) {
    throw Error(
        "{} is a file, not a folder of images.\nIf it is an archive, unpack it or use `imgnet train`.",
        folder.string());
  }
  return Walker(folder).walk();
}

}  // namespace imgnet
