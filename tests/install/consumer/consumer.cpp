#include <peakscope/capture.hpp>

int main() {
  const peakscope::Session session({"consumer.pks"});
  PEAKSCOPE_SCOPE("consume");
}
