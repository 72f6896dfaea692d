#pragma once

#include "analyzer/present/answer.hpp"
#include "analyzer/runs/diff.hpp"
#include "analyzer/runs/gate.hpp"

namespace peakscope {

/// `diff` is that of the two runs' profiles.
Answer diff_answer(const Run& before, const Run& after, const Diff& diff, const std::vector<Verdict>& verdicts = {});

}  // namespace peakscope
