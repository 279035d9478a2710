#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace imgnet {

// Lower case for ASCII letters; other bytes stay.
std::string lowercase(std::string_view text);

// One form for names that differ only in their spaces, their letters' width or how their accents are
// composed; and then also in letter case.
std::string normal_name(const std::string& name);
std::string folded_name(const std::string& name);

// The parts between any of those separators, without empty ones.
std::vector<std::string> words_of(const std::string& text, const char* separators);

// As a shell would take it for one word.
std::string shell_quoted(const std::string& text);

// The bytes if they are UTF-8; else with %XX for each one past ASCII, so that different names stay different.
std::string as_utf8(const std::string& bytes);

// With control characters spelt out, as \n or \x1b, so that a terminal shows them and runs nothing. Those in
// `kept` stay.
std::string printable(std::string_view text, std::string_view kept = "");

// "a, b, c", printable, and cut short when there are many.
std::string listing(const std::vector<std::string>& items);

// The candidate that the fewest edits reach.
std::string nearest(std::string_view word, const std::vector<std::string>& candidates);

// Whether it is all digits.
bool is_whole_number(std::string_view text);
// "3" for the "3.0" that a spreadsheet makes of it; other text stays.
std::string without_zero_fraction(const std::string& text);

}  // namespace imgnet
