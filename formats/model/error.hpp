#pragma once

#include <stdexcept>
#include <string>

namespace peakscope {

/// A failure that the user can act on. Its message is one line that names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Ends work whose result nobody waits for any more.
struct Cancelled : std::exception {};

/// The one-line cause of the exception that is being handled.
std::string current_failure();

}  // namespace peakscope
