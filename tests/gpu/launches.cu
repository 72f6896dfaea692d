// Usage: launches COUNT. Prints the nanoseconds that a launch takes. With a count of 0, launches a hundred kernels
// every ten milliseconds until it is killed, and prints how many have finished.

#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <thread>

__global__ void tick() {}

/// Takes a known time by the GPU's own clock, against which the capture's is checked.
__global__ void spin(unsigned long long nanoseconds) {
  unsigned long long start = 0;
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do {
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  } while (now - start < nanoseconds);
}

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
  spin<<<1, 1>>>(20000000);
  if (!launch(1000)) return 1;
  const auto start = std::chrono::steady_clock::now();
  launch(count);
  std::printf("%ld\n", static_cast<long>((std::chrono::steady_clock::now() - start).count() / count));
}
