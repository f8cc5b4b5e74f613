#include "kernels/dispatch.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <xsimd/config/xsimd_cpuid.hpp>

namespace gradfit {

#ifdef GRADFIT_X86
namespace sse2 {
extern const Kernels table;
}
namespace avx2 {
extern const Kernels table;
}
namespace avx512 {
extern const Kernels table;
}

namespace {
constexpr std::array names{"sse2", "avx2", "avx512"};
}

std::vector<const Kernels*> supported_kernels() {
    const auto cpu = xsimd::available_architectures();
    std::vector tables{&sse2::table};
    if (cpu.fma3_avx2 != 0) tables.push_back(&avx2::table);
    if (cpu.fma3_avx2 != 0 && cpu.avx512cd != 0 && cpu.avx512bw != 0) tables.push_back(&avx512::table);
    return tables;
}
#else
namespace neon {
extern const Kernels table;
}

namespace {
constexpr std::array names{"neon"};
}

std::vector<const Kernels*> supported_kernels() { return {&neon::table}; }
#endif

const Kernels& kernels() {
    static const Kernels& chosen = []() -> const Kernels& {
        const auto tables = supported_kernels();
        const char* ceiling = std::getenv("GRADFIT_ISA");
        if (ceiling == nullptr || *ceiling == '\0') return *tables.back();
        std::string choices;
        for (std::size_t level = 0; level < names.size(); ++level) {
            if (std::string_view(names[level]) == ceiling) return *tables[std::min(level, tables.size() - 1)];
            choices += std::string(level > 0 ? ", " : "") + names[level];
        }
        throw std::invalid_argument("GRADFIT_ISA is '" + std::string(ceiling) + "'. Use one of: " + choices);
    }();
    return chosen;
}

Loss find_loss(std::string_view name, double shape) {
    const Kernels& table = kernels();
    for (Index index = 0; index < table.loss_count; ++index) {
        if (name == table.losses[index].traits.name) return {&table.losses[index], {.shape = shape}};
    }
    throw std::invalid_argument("unknown loss '" + std::string(name) + "'");
}

}  // namespace gradfit
