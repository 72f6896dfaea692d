#include "formats/model/error.hpp"

namespace peakscope {

std::string current_failure() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "not enough memory: the trace is past this process's memory limit";
  } catch (const std::exception& error) {
    return error.what();
  }
}

}  // namespace peakscope
