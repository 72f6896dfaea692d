// Builds a search index over batches of documents on two threads. Its cache of results leaks.
//
//     peakscope record --heap -- build/bin/word_index
//     peakscope memory word_index.pks

#include <peakscope/capture.hpp>

#include <future>
#include <iostream>
#include <map>
#include <random>
#include <sstream>
#include <vector>

namespace {

using Index = std::map<std::string, std::vector<int>>;

std::vector<std::string> load_documents(std::mt19937& random) {
  PEAKSCOPE_SCOPE("load documents", "io");
  std::geometric_distribution<int> word(0.002);
  std::vector<std::string> documents(200);
  for (std::string& document : documents) {
    for (int count = 0; count < 300; ++count) document += "word" + std::to_string(word(random)) + ' ';
  }
  return documents;
}

Index index_part(const std::vector<std::string>& documents, int first, int end) {
  const peakscope::Scope scope("index part", "work", {{"first", first}, {"documents", end - first}});
  Index index;
  for (int number = first; number < end; ++number) {
    PEAKSCOPE_SCOPE("tokenise");
    std::istringstream words(documents[number]);
    for (std::string word; words >> word;) index[word].push_back(number);
  }
  return index;
}

Index build_index(const std::vector<std::string>& documents) {
  PEAKSCOPE_SCOPE("build index", "work");
  const int middle = static_cast<int>(documents.size()) / 2;
  std::future<Index> second = std::async(std::launch::async, [&] {
    peakscope::name_thread("indexer");
    return index_part(documents, middle, 2 * middle);
  });
  Index index = index_part(documents, 0, middle);
  const Index rest = second.get();
  PEAKSCOPE_SCOPE("merge");
  for (const auto& [word, numbers] : rest) index[word].insert(index[word].end(), numbers.begin(), numbers.end());
  return index;
}

void answer_queries(const Index& index, std::vector<std::vector<int>>& cache) {
  PEAKSCOPE_SCOPE("answer queries");
  for (auto entry = index.begin(); entry != index.lower_bound("word2"); ++entry) {
    cache.push_back(entry->second);  // The leak: nothing ever evicts a result.
  }
  peakscope::counter("cached results", static_cast<double>(cache.size()));
}

}  // namespace

int main() {
  std::mt19937 random(1);
  std::vector<std::vector<int>> cache;
  for (int batch = 0; batch < 8; ++batch) {
    const peakscope::Step step;
    answer_queries(build_index(load_documents(random)), cache);
  }
  std::cout << cache.size() << " results are cached\n";
}
