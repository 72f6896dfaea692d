// A server that never forgets a session, and runs until it is killed. It knows nothing of Peakscope.

#include <chrono>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

std::map<int, std::vector<char>> sessions;

[[gnu::noinline]] void open_session(int request) { sessions[request].resize(size_t{16} << 10); }

[[gnu::noinline]] std::string render_page(int request) {
  return std::string(size_t{4} << 20, 'x') + std::to_string(request);
}

}  // namespace

int main() {
  for (int request = 0; !render_page(request).empty(); ++request) {
    open_session(request);
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}
