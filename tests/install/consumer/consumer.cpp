#include <peakscope/capture.hpp>

int main() { PEAKSCOPE_SCOPE("consume"); }
