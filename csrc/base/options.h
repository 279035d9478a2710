#pragma once

#include <cstdint>
#include <string>

#include "base/files.h"
#include "base/json.h"

namespace imgnet {

// Checked values for the options that python/imgnet/options.json declares.
class Options {
 public:
  Options() = default;
  explicit Options(const Json& values);
  // A recipe, or a run's config.json.
  static Options from_file(const fs::path& path);
  static const Json& declarations();
  // Throws for an unknown name, and suggests the nearest.
  static void check_name(const std::string& name);

  // Takes a JSON value, or text as typed in a shell.
  void set(const std::string& name, const Json& value);
  // Drops what the overrides make moot, such as a recipe's `hidden` when `model` changes.
  void update(const Options& overrides);
  // Throws for an option that would be ignored, which is more likely a mistake than a wish.
  void check_all_apply() const;

  const Json& operator[](const std::string& name) const;
  int64_t integer(const std::string& name) const { return (*this)[name].get<int64_t>(); }
  double number(const std::string& name) const { return (*this)[name].get<double>(); }
  std::string text(const std::string& name) const { return (*this)[name].get<std::string>(); }
  bool flag(const std::string& name) const { return (*this)[name].get<bool>(); }
  // Some options belong to one model or optimizer.
  bool applies(const std::string& name) const;

  const Json& given() const { return given_; }
  Json all() const;

 private:
  Json given_ = Json::object();
};

}  // namespace imgnet
