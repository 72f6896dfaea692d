#include "formats/json/tokens.hpp"

#include <simdjson.h>

#include "formats/read_options.hpp"

namespace peakscope::json {

void PaddedText::resize(size_t size) {
  if (bytes_.size() < size + kPadding) bytes_.resize(size + kPadding);
  std::memset(&bytes_[size], 0, kPadding);
  size_ = size;
}

void Tokens::fail() { throw Malformed(); }

const uint32_t* Tokens::skip_container(Tokens tokens, size_t depth) {
  if (depth >= kDeepestNesting) fail();
  const auto skip_value = [&] {
    if (tokens.peek() == '{' || tokens.peek() == '[') {
      tokens.next_ = skip_container(tokens, depth + 1);
    } else {
      tokens.take_value();
    }
  };
  if (tokens.peek() == '[') {
    tokens.take_array(skip_value);
  } else {
    tokens.take_object([&](std::string_view) { skip_value(); });
  }
  return tokens.next_;
}

struct Tokenizer::Parser {
  std::unique_ptr<simdjson::internal::dom_parser_implementation> stages;
};

Tokenizer::Tokenizer() : parser_(std::make_unique<Parser>()) {}
Tokenizer::~Tokenizer() = default;

Tokens Tokenizer::index(const PaddedText& text) {
  auto& stages = parser_->stages;
  const std::string_view view = text.view();
  if (!stages || stages->capacity() < view.size()) {
    const size_t capacity = view.size() + (view.size() / 8);
    if (simdjson::get_active_implementation()->create_dom_parser_implementation(capacity, 1, stages) != 0) {
      stages.reset();
      throw std::bad_alloc();
    }
  }
  const auto* bytes = reinterpret_cast<const uint8_t*>(view.data());
  // Escapes are the one part of a string that the first stage does not check.
  if (stages->stage1(bytes, view.size(), simdjson::stage1_mode::regular) != 0 ||
      find_invalid_escape(view) != std::string_view::npos) {
    throw Malformed();
  }
  // The index ends with the text's length, where the padding's zero fails every check of the grammar.
  return {view.data(), stages->structural_indexes.get()};
}

void for_each_member(std::string_view value, const std::function<void(std::string_view, std::string_view)>& on_member) {
  if (!value.starts_with('{')) return;
  const PaddedText text(value);
  Tokenizer tokenizer;
  Tokens tokens = tokenizer.index(text);
  tokens.take_object([&](std::string_view key) { on_member(key, tokens.take_value()); });
}

void for_each_element(std::string_view value, const std::function<void(std::string_view)>& on_element) {
  if (!value.starts_with('[')) return;
  const PaddedText text(value);
  Tokenizer tokenizer;
  Tokens tokens = tokenizer.index(text);
  tokens.take_array([&] { on_element(tokens.take_value()); });
}

}  // namespace peakscope::json
