#pragma once

#include <string>

namespace gradfit {

// The tightest CPU quota of the process's control groups, in cores; infinity where there is none.
// `root` stands in for "/" in tests.
double cpu_quota(const std::string& root = "");

// The bytes of physical memory, or the control group's or the process's own limit where that is lower.
double memory_limit();

}  // namespace gradfit
