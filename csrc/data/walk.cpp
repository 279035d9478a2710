#include "data/walk.h"

#include <fnmatch.h>

#include <algorithm>
#include <map>
#include <queue>
#include <set>

#include "base/text.h"
#include "image/reader.h"

namespace imgnet {
namespace {

class Walker {
 public:
  Walker(fs::path root, const std::vector<std::string>& exclude) : root_(std::move(root)) {
    for (const std::string& glob : exclude) matches_[glob] = 0;
  }

  FoundFiles walk() && {
    visit({});
    // Links wait until the real folders are done, so that a link to one of those does not claim it.
    for (; !links_.empty(); links_.pop()) visit(links_.front());
    std::ranges::sort(found_.images);
    std::ranges::sort(found_.labels);
    found_.root = real_root_;
    for (const auto& [glob, count] : matches_)
      found_.notes.push_back(fmt::format("left out the {} files or folders that match {}", count, glob));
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

    static const std::set<std::string> label_kinds{".csv", ".tsv",  ".jsonl", ".json",  ".xml",
                                                   ".txt", ".yaml", ".yml",   ".names", ".labels"};
    const std::string prefix = relative / "";
    std::vector<std::pair<fs::path, bool>> subfolders;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, failure)) {
      const fs::path name = entry.path().filename();
      if (name.native().starts_with('.') || name == "__MACOSX" || name == "@eaDir") continue;
      std::error_code broken_link;
      if (is_excluded(prefix + name.native())) continue;
      if (entry.is_directory(broken_link)) {
        subfolders.emplace_back(relative / name, entry.is_symlink());
      } else if (label_kinds.contains(extension_of(name))) {
        found_.labels.push_back(prefix + name.native());
      } else if (looks_like_image(entry.path())) {
        found_.images.push_back(prefix + name.native());
      }
    }
    if (failure) found_.skipped.push_back({folder, "a folder that cannot be listed: " + failure.message()});
    std::ranges::sort(subfolders);
    for (const auto& [subfolder, is_link] : subfolders) is_link ? links_.push(subfolder) : visit(subfolder);
  }

  bool is_excluded(const std::string& relative) {
    if (matches_.empty()) return false;
    const std::string path = normal_name(relative);
    const auto matches = [&](std::string glob) {
      while (glob.ends_with('/')) glob.pop_back();
      if (glob.starts_with("**/")) glob.erase(0, 3);
      // ./ ties it to the top.
      if (glob.starts_with("./")) return fnmatch(normal_name(glob.substr(2)).c_str(), path.c_str(), 0) == 0;
      return fnmatch(normal_name("*/" + glob).c_str(), ('/' + path).c_str(), 0) == 0 ||
             glob == (root_ / relative).native();
    };
    for (auto& [glob, count] : matches_) {
      if (!matches(glob) && std::ranges::none_of(words_of(glob, ","), matches)) continue;
      ++count;
      return true;
    }
    return false;
  }

  // A link to a folder that holds the root is a loop, and would bring in the root's neighbours.
  bool leads_above_root(const fs::path& real) const {
    return real != real_root_ && std::ranges::mismatch(real, real_root_).in1 == real.end();
  }

  fs::path root_;
  fs::path real_root_ = fs::canonical(root_);
  std::set<fs::path> visited_;
  std::queue<fs::path> links_;
  std::map<std::string, int64_t> matches_;  // by glob
  FoundFiles found_;
};

}  // namespace

std::string extension_of(const std::string& path) {
  const size_t dot = path.find_last_of("./");
  return dot != std::string::npos && path[dot] == '.' ? lowercase(path.substr(dot)) : "";
}

FoundFiles find_files(const fs::path& folder, const std::vector<std::string>& exclude) {
  std::error_code failure;
  if (!fs::exists(folder, failure)) throw Error("there is no folder {}.", folder.string());
  if (!fs::is_directory(folder)) {
    throw Error(
        "{} is a file, not a folder of images.\nIf it is an archive, unpack it or use `imgnet train`.",
        folder.string());
  }
  return Walker(folder, exclude).walk();
}

}  // namespace imgnet
