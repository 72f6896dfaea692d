// Smooths two rods on two streams. It takes scratch memory from a pool, replays a graph, and leaks a snapshot a step.
//
//     peakscope record --cuda -- build/bin/heat [STEPS]
//     peakscope memory heat.pks

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <peakscope/capture.hpp>
#include <vector>

constexpr int kCells = 1 << 20;
constexpr size_t kBytes = kCells * sizeof(float);
constexpr int kThreads = 256;

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  std::fprintf(stderr, "heat: %s\n", cudaGetErrorString(status));
  std::exit(1);
}

__global__ void diffuse(const float* from, float* to) {
  const int cell = (blockIdx.x * blockDim.x) + threadIdx.x;
  to[cell] = (from[max(cell - 1, 0)] + from[cell] + from[min(cell + 1, kCells - 1)]) / 3;
}

__global__ void cool(float* rod) { rod[(blockIdx.x * blockDim.x) + threadIdx.x] *= 0.999F; }

class Rod {
 public:
  explicit Rod(const std::vector<float>& start) {
    PEAKSCOPE_SCOPE("set up");
    check(cudaStreamCreate(&stream_));
    check(cudaMalloc(&cells_, kBytes));
    check(cudaMemcpy(cells_, start.data(), kBytes, cudaMemcpyHostToDevice));
    cudaGraph_t graph = nullptr;
    check(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeGlobal));
    for (int round = 0; round < 3; ++round) cool<<<kCells / kThreads, kThreads, 0, stream_>>>(cells_);
    check(cudaStreamEndCapture(stream_, &graph));
    check(cudaGraphInstantiate(&cooling_, graph, 0));
    check(cudaGraphDestroy(graph));
  }
  Rod(const Rod&) = delete;
  Rod& operator=(const Rod&) = delete;
  ~Rod() {
    cudaGraphExecDestroy(cooling_);
    cudaFree(cells_);
    cudaStreamDestroy(stream_);
  }

  void smooth() {
    PEAKSCOPE_SCOPE("smooth");
    float* scratch = nullptr;
    check(cudaMallocAsync(&scratch, kBytes, stream_));
    diffuse<<<kCells / kThreads, kThreads, 0, stream_>>>(cells_, scratch);
    diffuse<<<kCells / kThreads, kThreads, 0, stream_>>>(scratch, cells_);
    check(cudaFreeAsync(scratch, stream_));
  }

  void cool_down() {
    PEAKSCOPE_SCOPE("cool down");
    check(cudaGraphLaunch(cooling_, stream_));
  }

  void keep_snapshot() {
    PEAKSCOPE_SCOPE("keep snapshot");
    float* snapshot = nullptr;
    check(cudaMalloc(&snapshot, kBytes));  // The leak: nothing frees it.
    check(cudaMemcpyAsync(snapshot, cells_, kBytes, cudaMemcpyDeviceToDevice, stream_));
  }

 private:
  cudaStream_t stream_ = nullptr;
  cudaGraphExec_t cooling_ = nullptr;
  float* cells_ = nullptr;
};

int main(int argc, char** argv) {
  const std::vector<float> start(kCells, 100);
  Rod rods[] = {Rod(start), Rod(start)};
  for (int steps = argc > 1 ? std::atoi(argv[1]) : 10; steps > 0; --steps) {
    const peakscope::Step step;
    for (Rod& rod : rods) {
      rod.smooth();
      rod.cool_down();
    }
    rods[0].keep_snapshot();
    check(cudaDeviceSynchronize());
  }
}
