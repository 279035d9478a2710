#include "base/options.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <optional>
#include <ranges>

#include "base/errors.h"
#include "base/text.h"

namespace imgnet {
namespace {

using Parsed = std::optional<Json>;

std::string_view trim(std::string_view text, const char* padding) {
  text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
  return text.substr(0, text.find_last_not_of(padding) + 1);
}

Json split_list(std::string_view text, char separator) {
  Json items = Json::array();
  for (size_t start = 0; !text.empty() && start <= text.size();) {
    const size_t end = std::min(text.find(separator, start), text.size());
    items.push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return items;
}

Parsed parse_number(const Json& rule, const Json& value, bool whole) {
  double number = value.is_number() ? value.get<double>() : NAN;
  if (value.is_string()) {
    const std::string_view text = trim(value.get_ref<const std::string&>(), " ");
    const char* const end = std::to_address(text.end());
    if (std::from_chars(std::to_address(text.begin()), end, number).ptr != end) return {};
  }
  if (!std::isfinite(number) || (whole && number != std::floor(number))) return {};
  const bool allowed = rule.contains("choices")
                           ? std::count(rule["choices"].begin(), rule["choices"].end(), number) > 0
                           : number >= rule["min"] && number <= rule["max"];
  if (!allowed) return {};
  return whole ? Json(static_cast<int64_t>(number)) : Json(number);
}

Parsed parse_numbers(const Json& rule, const Json& value, bool whole, char separator = ',') {
  Json items = value.is_array() ? value : Json::array({value});
  if (value.is_string()) items = split_list(trim(lowercase(value.get<std::string>()), " []()"), separator);
  for (Json& item : items) {
    const Parsed number = parse_number(rule, item, whole);
    if (!number) return {};
    item = *number;
  }
  return items;
}

Parsed parse_names(const Json& value) {
  Json names = Json::array();
  for (const Json& item :
       value.is_string() ? split_list(trim(value.get<std::string>(), " []"), ',') : value) {
    const std::string name(trim(item.is_string() ? item.get<std::string>() : to_text(item), " "));
    if (name.empty() || std::count(names.begin(), names.end(), name) > 0) return {};
    names.push_back(name);
  }
  return names;
}

// An object stands for its NAME=VALUE pairs.
Parsed parse_texts(const Json& value) {
  Json items = value.is_array() ? value : value.is_object() ? Json::array() : Json::array({value});
  for (auto entry = value.begin(); value.is_object() && entry != value.end(); ++entry)
    items.push_back(fmt::format("{}={}", entry.key(), to_text(*entry)));
  return std::all_of(items.begin(), items.end(), std::mem_fn(&Json::is_string)) ? Parsed(items) : Parsed();
}

Parsed parse_value(const Json& rule, const Json& value) {
  const auto type = rule["type"].get<std::string>();
  const std::string word =
      lowercase(trim(value.is_string() ? value.get<std::string>() : to_text(value), " "));
  if (word == "auto" && (rule["default"] == word || rule.contains("auto"))) return Json(word);
  if (type == "text" && value.is_number_integer()) return Json(word);
  if (const Parsed names =
          type == "text" && value.is_array() && !value.empty() ? parse_names(value) : Parsed())
    return Json(fmt::format("{}", fmt::join(names->get<std::vector<std::string>>(), ",")));
  if (type == "text" && value.is_string() && !word.empty()) return word == "none" ? Json(word) : value;
  if (type == "int" || type == "float") return parse_number(rule, value, type == "int");
  if (type == "names") return parse_names(value);
  if (type == "texts") return parse_texts(value);
  if (type == "ints") return parse_numbers(rule, value, true);
  if (type == "floats") {
    const Parsed numbers = parse_numbers(rule, value, false);
    if (!numbers || numbers->empty()) return {};
    return value.is_array() || numbers->size() > 1 || word.starts_with('[') ? *numbers : numbers->front();
  }
  if (type == "size") {
    const Parsed sides = parse_numbers(rule, value, true, 'x');
    if (!sides || sides->empty() || sides->size() > 2) return {};
    return Json(to_text(sides->front()) + "x" + to_text(sides->back()));
  }
  if (type == "bool" && (word == "true" || word == "false")) return Json(word == "true");
  if (type == "choice" && std::count(rule["choices"].begin(), rule["choices"].end(), word) > 0) {
    return Json(word);
  }
  return {};
}

std::string expectation(const Json& rule) {
  const auto type = rule["type"].get<std::string>();
  if (type == "bool") return "true or false";
  if (type == "names") return "a list of different names";
  if (type == "text") return "a name or a path";
  if (type == "texts") return "a text, or a list of them";
  if (rule.contains("choices")) {
    std::vector<std::string> names;
    for (const Json& choice : rule["choices"]) names.emplace_back(trim(to_text(choice), "\""));
    return "one of " + listing(names);
  }
  const std::string range = fmt::format("from {} to {}", to_text(rule["min"]), to_text(rule["max"]));
  if (type == "size") return "auto, N or HxW, with sides " + range;
  return fmt::format("a {}number {}{}", type.starts_with("int") ? "whole " : "", range,
                     type.ends_with('s') ? ", or a list of them" : "");
}

}  // namespace

const Json& Options::declarations() {
  static const Json declared = Json::parse(
#include "options_json.inc"
  );
  return declared;
}

Options::Options(const Json& values) {
  if (!values.is_object()) throw UsageError("options must be a JSON object, such as {{\"epochs\": 10}}.");
  for (const auto& [name, value] : values.items()) set(name, value);
}

Options Options::from_file(const fs::path& path) {
  constexpr size_t limit = 16 << 20;
  try {
    return Options(Json::parse(read_file(path, limit), nullptr, true, /*ignore_comments=*/true));
  } catch (const Json::exception& error) {
    const std::string_view cause = error.what();
    throw UsageError("{} is not valid UTF-8 JSON: {}", path.string(), cause.substr(cause.find(' ') + 1));
  } catch (const UsageError& error) {
    throw UsageError("{}: {}", path.string(), error.what());
  }
}

void Options::check_name(const std::string& name) {
  if (declarations().contains(name)) return;
  std::map<std::string, std::string> meanings;
  for (const auto& [declared, rule] : declarations().items()) {
    meanings[declared] = declared;
    for (const Json& other : rule.value("elsewhere", Json::array())) meanings[other] = declared;
  }
  std::vector<std::string> names(meanings.size());
  std::ranges::copy(std::views::keys(meanings), names.begin());
  throw UsageError("there is no option \"{}\". Did you mean \"{}\"?", name,
                   meanings[nearest(lowercase(name), names)]);
}

void Options::set(const std::string& name, const Json& value) {
  check_name(name);
  const Json& rule = declarations()[name];
  const Parsed parsed = parse_value(rule, value);
  if (!parsed) throw UsageError("{} must be {}, not {}.", name, expectation(rule), to_text(value));
  given_[name] = *parsed;
}

const Json& Options::operator[](const std::string& name) const {
  return given_.contains(name) ? given_[name] : declarations().at(name)["default"];
}

bool Options::applies(const std::string& name) const {
  const Json conditions = declarations().at(name).value("only", Json::object());
  for (const auto& [owner, choices] : conditions.items()) {
    if (std::count(choices.begin(), choices.end(), (*this)[owner]) == 0) return false;
  }
  return true;
}

void Options::update(const Options& overrides) {
  const Options before = *this;
  for (const auto& [name, value] : overrides.given_.items()) {
    if (value == "auto" || value == "none" || value == 0 || value == before[name]) continue;
    for (const Json& replaced : declarations()[name].value("replaces", Json::array()))
      given_.erase(replaced.get<std::string>());
  }
  given_.update(overrides.given_);
  for (const auto& [name, value] : before.given_.items()) {
    if (before.applies(name) && !applies(name) && !overrides.given_.contains(name)) given_.erase(name);
  }
}

void Options::check_all_apply() const {
  for (const auto& [name, value] : given_.items()) {
    const Json& rule = declarations()[name];
    if (applies(name) || value == rule["default"] || value == 0 || value == "auto") continue;
    const auto condition = rule["only"].begin();
    throw UsageError("{} is an option of {} {}, not of {}.", name, condition.key(),
                     fmt::join(condition->get<std::vector<std::string>>(), " and "), text(condition.key()));
  }
}

Json Options::all() const {
  Json values;
  for (const auto& declared : declarations().items()) values[declared.key()] = (*this)[declared.key()];
  return values;
}

}  // namespace imgnet
