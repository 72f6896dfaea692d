#include "formats/chrome/labels.hpp"

#include "formats/chrome/pytorch.hpp"

namespace peakscope::chrome {

void LabelNumbering::number(const std::vector<LabelSource>& sources, std::vector<LabelIndex>& indices) {
  constexpr size_t kLookAhead = 8;
  indices.clear();
  StringId particulars{};
  for (size_t index = 0; index < sources.size(); ++index) {
    if (index + kLookAhead < sources.size()) trace_.strings.prefetch(json::unquoted(sources[index + kLookAhead].name));
    if (index == 0 || sources[index].particulars() != sources[index - 1].particulars())
      particulars = particulars_of(sources[index]);
    indices.push_back(number(sources[index], particulars));
  }
}

StringId LabelNumbering::particulars_of(const LabelSource& source) {
  key_.clear();
  for (const std::string_view part : source.particulars()) {
    if (!part.empty()) key_ += part;
    key_ += '\0';
  }
  return particulars_.intern(key_);
}

LabelIndex LabelNumbering::number(const LabelSource& source, StringId particulars) {
  const StringId name = intern_value(source.name, trace_.strings);
  while (first_uses_.size() <= static_cast<size_t>(name)) first_uses_.push_back({particulars});
  Use& first = first_uses_[static_cast<size_t>(name)];
  LabelIndex& label = first.particulars == particulars
                          ? first.label
                          : later_uses_.try_emplace({name, particulars}, kNoIndex).first->second;
  if (label == kNoIndex) {
    label = static_cast<LabelIndex>(trace_.labels.size());
    trace_.labels.push_back(make_label(name, source, trace_.strings));
  }
  return label;
}

}  // namespace peakscope::chrome
