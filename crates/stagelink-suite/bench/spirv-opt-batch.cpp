// spirv-opt-batch OUT FILE...: does `spirv-opt -O --skip-validation` to each file, in one process and on one thread.
#include <spirv-tools/optimizer.hpp>

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

int main(int count, char **arguments) {
    const std::filesystem::path out = arguments[1];
    std::filesystem::create_directories(out);
    spvtools::OptimizerOptions options;
    options.set_run_validator(false);
    for (int index = 2; index < count; index++) {
        std::vector<uint32_t> words(std::filesystem::file_size(arguments[index]) / 4), result;
        std::ifstream(arguments[index], std::ios::binary).read(reinterpret_cast<char *>(words.data()), 4 * words.size());
        spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_3);
        optimizer.RegisterPerformancePasses();
        if (!optimizer.Run(words.data(), words.size(), &result, options)) return 1;
        std::ofstream file(out / (std::to_string(index) + ".spv"), std::ios::binary);
        if (!file.write(reinterpret_cast<char *>(result.data()), 4 * result.size()).flush()) return 1;
    }
}
