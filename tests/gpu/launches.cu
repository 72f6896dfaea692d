// Usage: launches COUNT. Prints the nanoseconds that a launch takes. With a count of 0, launches a hundred kernels
// every ten milliseconds until it is killed, and prints how many have finished.

#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

__global__ void tick() {}

bool launch(long count) {
  for (long index = 0; index < count; ++index) tick<<<1, 1>>>();
  return cudaDeviceSynchronize() == cudaSuccess;
}

int main(int /*argc*/, char** argv) {
  const long count = std::atol(argv[1]);
  for (long done = 100; count == 0 && launch(100); done += 100) {
    std::printf("%ld\n", done);
    std::fflush(stdout);
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  if (!launch(1000)) return 1;
  const auto start = std::chrono::steady_clock::now();
  launch(count);
  std::printf("%ld\n", static_cast<long>((std::chrono::steady_clock::now() - start).count() / count));
}
