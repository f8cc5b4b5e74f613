#include "runtime/limits.hpp"

#include <algorithm>
#include <fstream>
#include <vector>

#include "runtime/types.hpp"

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif
#if __has_include(<sys/resource.h>)
#include <sys/resource.h>
#endif

namespace gradfit {
namespace {

// The folders of the process's group and of its ancestors, whose limits bind it too.
std::vector<std::string> group_folders(const std::string& root, const std::string& controller) {
    std::vector<std::string> folders;
    std::ifstream groups(root + "/proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const auto first = line.find(':');
        const auto second = line.find(':', first + 1);
        if (second == std::string::npos) continue;
        const std::string controllers = line.substr(first + 1, second - first - 1);
        std::string mount = root + "/sys/fs/cgroup";
        if (!controllers.empty()) {
            if (("," + controllers + ",").find("," + controller + ",") == std::string::npos) continue;
            mount += "/" + controller;
        }
        std::string path = line.substr(second + 1);
        for (; path.find('/') != std::string::npos; path.erase(path.rfind('/'))) {
            folders.push_back(mount + path);
        }
        folders.push_back(mount);
    }
    return folders;
}

// A missing file, "max" and -1 all mean that there is no limit.
double read_limit(std::ifstream& file) {
    double value = 0;
    return file >> value && value > 0 ? value : infinity;
}

}  // namespace

double cpu_quota(const std::string& root) {
    double cores = infinity;
    const auto tighten = [&](std::ifstream& quota_file, std::ifstream& period_file) {
        const double quota = read_limit(quota_file);
        const double period = read_limit(period_file);
        if (period < infinity) cores = std::min(cores, quota / period);
    };
    for (const std::string& folder : group_folders(root, "cpu")) {
        std::ifstream both(folder + "/cpu.max");
        std::ifstream quota(folder + "/cpu.cfs_quota_us");
        std::ifstream period(folder + "/cpu.cfs_period_us");
        tighten(both, both);
        tighten(quota, period);
    }
    return cores;
}

double memory_limit() {
    static const double limit = [] {
        double bytes = infinity;
#ifdef _SC_PHYS_PAGES
        bytes = static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGESIZE));
#endif
        for (const std::string& folder : group_folders("", "memory")) {
            for (const char* name : {"/memory.max", "/memory.limit_in_bytes"}) {
                std::ifstream file(folder + name);
                bytes = std::min(bytes, read_limit(file));
            }
        }
        return bytes;
    }();
    double bytes = limit;
#if __has_include(<sys/resource.h>)
    // A process can change these at any time.
    for (const auto resource : {RLIMIT_AS, RLIMIT_DATA}) {
        rlimit cap{};
        if (getrlimit(resource, &cap) == 0 && cap.rlim_cur != RLIM_INFINITY)
            bytes = std::min(bytes, static_cast<double>(cap.rlim_cur));
    }
#endif
    return bytes;
}

}  // namespace gradfit
