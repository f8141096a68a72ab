// Compiles each pipeline on standard input with the first Vulkan driver, and answers with the driver's statistics.
//
// A request is the words that `request` in src/bin/bench/drivers.rs makes. An answer is lines of
// "STAGE:executable|statistic<TAB>value", and then an empty line. This is C++ so that it can be built for a driver
// that exists only for another processor.
#include <unistd.h>
#include <vulkan/vulkan.h>

#include <algorithm>
#include <cstdio>
#include <ctime>
#include <vector>

static void check(VkResult result) {
    if (result < 0) _exit(1);
}

static uint32_t word() {
    uint32_t value;
    if (fread(&value, sizeof value, 1, stdin) != 1) _exit(0);
    return value;
}

static std::vector<uint32_t> words() {
    std::vector<uint32_t> list(word());
    std::generate(list.begin(), list.end(), word);
    return list;
}

// It has every core feature that the driver offers, except the bounds checks that games go without.
static VkDevice openDevice() {
    VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_3};
    VkInstanceCreateInfo instanceInfo{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    check(vkCreateInstance(&instanceInfo, nullptr, &instance));
    uint32_t count = 1;
    VkPhysicalDevice physical;
    check(vkEnumeratePhysicalDevices(instance, &count, &physical));
    if (count == 0) _exit(1);

    VkPhysicalDevicePipelineExecutablePropertiesFeaturesKHR executables{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PIPELINE_EXECUTABLE_PROPERTIES_FEATURES_KHR};
    VkPhysicalDeviceVulkan13Features core13{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, &executables};
    VkPhysicalDeviceVulkan12Features core12{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &core13};
    VkPhysicalDeviceVulkan11Features core11{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES, &core12};
    VkPhysicalDeviceFeatures2 features{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2, &core11};
    vkGetPhysicalDeviceFeatures2(physical, &features);
    features.features.robustBufferAccess = VK_FALSE;
    const float priority = 1;
    const char *extension = VK_KHR_PIPELINE_EXECUTABLE_PROPERTIES_EXTENSION_NAME;
    VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    VkDeviceCreateInfo info{VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &features, 0, 1, &queue, 0, nullptr, 1, &extension};
    VkDevice device;
    check(vkCreateDevice(physical, &info, nullptr, &device));
    return device;
}

static VkPipelineLayout readLayout(VkDevice device) {
    VkPushConstantRange push{word(), 0, word()};
    std::vector<std::vector<VkDescriptorSetLayoutBinding>> sets;
    for (uint32_t left = word(); left--;) {
        uint32_t set = word();
        sets.resize(std::max<size_t>(sets.size(), set + 1));
        sets[set].push_back({word(), VkDescriptorType(word()), word(), word()});
    }
    std::vector<VkDescriptorSetLayout> layouts;
    for (const auto &set : sets) {
        VkDescriptorSetLayoutCreateInfo info{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, nullptr, 0, uint32_t(set.size()), set.data()};
        check(vkCreateDescriptorSetLayout(device, &info, nullptr, &layouts.emplace_back()));
    }
    VkPipelineLayoutCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, nullptr, 0, uint32_t(layouts.size()), layouts.data(), push.size != 0, &push};
    VkPipelineLayout layout;
    check(vkCreatePipelineLayout(device, &info, nullptr, &layout));
    return layout;
}

static double cpuMilliseconds() {
    timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return now.tv_sec * 1e3 + now.tv_nsec * 1e-6;
}

// Reads a request, and prints how long the driver took over it.
static VkPipeline compile(VkDevice device) {
    VkPipelineLayout layout = readLayout(device);
    VkPipelineInputAssemblyStateCreateInfo assembly{VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, nullptr, 0, VkPrimitiveTopology(word())};
    VkPipelineTessellationStateCreateInfo patches{VK_STRUCTURE_TYPE_PIPELINE_TESSELLATION_STATE_CREATE_INFO, nullptr, 0, word()};
    std::vector<VkVertexInputAttributeDescription> attributes;
    std::vector<VkVertexInputBindingDescription> streams;
    for (uint32_t index = 0, count = word(); index < count; index++) {
        attributes.push_back({word(), index, VkFormat(word())});
        streams.push_back({index, word()});
    }
    std::vector<VkFormat> formats;
    std::vector<VkPipelineColorBlendAttachmentState> blends;
    for (uint32_t left = word(); left--;) {
        formats.push_back(VkFormat(word()));
        blends.push_back({.colorWriteMask = word()});
    }
    std::vector<std::vector<uint32_t>> names(word());
    std::vector<VkPipelineShaderStageCreateInfo> stages;
    for (auto &name : names) {
        auto stage = VkShaderStageFlagBits(word());
        name = words();
        std::vector<uint32_t> code = words();
        VkShaderModuleCreateInfo info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0, 4 * code.size(), code.data()};
        VkShaderModule module;
        check(vkCreateShaderModule(device, &info, nullptr, &module));
        stages.push_back({VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, nullptr, 0, stage, module, reinterpret_cast<char *>(name.data())});
    }

    const VkViewport viewport{0, 0, 64, 64, 0, 1};
    const VkRect2D scissor{{}, {64, 64}};
    VkPipelineVertexInputStateCreateInfo input{VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO, nullptr, 0, uint32_t(streams.size()), streams.data(), uint32_t(attributes.size()), attributes.data()};
    VkPipelineViewportStateCreateInfo view{VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &scissor};
    VkPipelineRasterizationStateCreateInfo raster{.sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    VkPipelineMultisampleStateCreateInfo samples{VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, nullptr, 0, VK_SAMPLE_COUNT_1_BIT};
    VkPipelineDepthStencilStateCreateInfo depth{VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO, nullptr, 0, VK_TRUE, VK_TRUE, VK_COMPARE_OP_ALWAYS};
    VkPipelineColorBlendStateCreateInfo blend{VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO, nullptr, 0, VK_FALSE, VK_LOGIC_OP_COPY, uint32_t(blends.size()), blends.data()};
    VkPipelineRenderingCreateInfo rendering{VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, nullptr, 0, uint32_t(formats.size()), formats.data(), VK_FORMAT_D32_SFLOAT};
    VkGraphicsPipelineCreateInfo info{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, &rendering, VK_PIPELINE_CREATE_CAPTURE_STATISTICS_BIT_KHR,
                                      uint32_t(stages.size()), stages.data(), &input, &assembly, &patches, &view, &raster, &samples, &depth, &blend, nullptr, layout};
    const double start = cpuMilliseconds();
    VkPipeline pipeline;
    check(vkCreateGraphicsPipelines(device, VK_NULL_HANDLE, 1, &info, nullptr, &pipeline));
    printf("compile ms\t%f\n", cpuMilliseconds() - start);
    for (const auto &stage : stages) vkDestroyShaderModule(device, stage.module, nullptr);
    return pipeline;
}

static double number(const VkPipelineExecutableStatisticKHR &statistic) {
    switch (statistic.format) {
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_BOOL32_KHR: return statistic.value.b32;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_INT64_KHR: return statistic.value.i64;
    case VK_PIPELINE_EXECUTABLE_STATISTIC_FORMAT_UINT64_KHR: return statistic.value.u64;
    default: return statistic.value.f64;
    }
}

#define EXTENSION(device, name) reinterpret_cast<PFN_##name>(vkGetDeviceProcAddr(device, #name))

static void printStatistics(VkDevice device, VkPipeline pipeline) {
    VkPipelineInfoKHR whole{VK_STRUCTURE_TYPE_PIPELINE_INFO_KHR, nullptr, pipeline};
    uint32_t executables = 16;
    std::vector<VkPipelineExecutablePropertiesKHR> parts(executables, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_PROPERTIES_KHR});
    check(EXTENSION(device, vkGetPipelineExecutablePropertiesKHR)(device, &whole, &executables, parts.data()));
    for (uint32_t part = 0; part < executables; part++) {
        VkPipelineExecutableInfoKHR which{VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_INFO_KHR, nullptr, pipeline, part};
        uint32_t count = 64;
        std::vector<VkPipelineExecutableStatisticKHR> found(count, {VK_STRUCTURE_TYPE_PIPELINE_EXECUTABLE_STATISTIC_KHR});
        check(EXTENSION(device, vkGetPipelineExecutableStatisticsKHR)(device, &which, &count, found.data()));
        const char *stage = parts[part].stages & VK_SHADER_STAGE_FRAGMENT_BIT ? "FS" : "VS";
        for (uint32_t index = 0; index < count; index++)
            printf("%s:%s|%s\t%f\n", stage, parts[part].name, found[index].name, number(found[index]));
    }
}

int main() {
    VkDevice device = openDevice();
    for (;;) {
        VkPipeline pipeline = compile(device);
        printStatistics(device, pipeline);
        vkDestroyPipeline(device, pipeline, nullptr);
        puts("");
        fflush(stdout);
    }
}
