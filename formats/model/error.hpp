#pragma once

#include <stdexcept>

namespace peakscope {

/// A failure that the user can act on. Its message is one line that names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace peakscope
