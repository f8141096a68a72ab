/* Calls every function of the header, rightly and wrongly. Arguments: the modules that c_library.rs makes. */

#undef NDEBUG
#include <assert.h>
#include <pthread.h>
#include <stagelink.h>
#include <stdio.h>
#include <string.h>

enum { VERTEX, FRAGMENT, BOTH, SAME_NAME, MODULES, VERTEX_BIT = 1, FRAGMENT_BIT = 0x10, THREADS = 2 };
static uint32_t words[MODULES][4096];
static StagelinkInput inputs[MODULES];

static StagelinkSummary summarize(const StagelinkResult *result) {
    StagelinkSummary summary = {.struct_size = sizeof summary};
    assert(stagelink_result_summary(result, &summary));
    return summary;
}

static uint32_t components_with(StagelinkOptions options) {
    StagelinkResult *result;
    options.struct_size = sizeof options;
    assert(stagelink_link(inputs, 2, &options, &result) == STAGELINK_OK);
    uint32_t components = summarize(result).components_after;
    stagelink_result_free(result);
    return components;
}

static void expect_failure(const StagelinkInput *given, size_t count, const void *options, StagelinkStatus status,
                           ptrdiff_t culprit, const char *text) {
    StagelinkResult *result;
    size_t length = 1;
    assert(stagelink_link(given, count, options, &result) == status);
    assert(stagelink_result_error_input(result) == culprit);
    assert(strstr(stagelink_result_error(result), text));
    assert(!stagelink_result_module(result, 0, &length) && length == 0 && !stagelink_result_json(result));
    stagelink_result_free(result);
}

static void reads_the_result(void) {
    StagelinkResult *result;
    assert(stagelink_link(inputs, 2, NULL, &result) == STAGELINK_OK);
    StagelinkSummary summary = summarize(result);
    assert(summary.slots_before == 4 && summary.components_before == 12);
    assert(summary.slots_after == 2 && summary.components_after == 8);
    assert(!stagelink_result_error(result) && !stagelink_result_warning(result, 0));
    assert(stagelink_result_module(result, 1, NULL)[0] == 0x07230203 && !stagelink_result_module(result, 2, NULL));
    assert(strstr(stagelink_result_json(result), "{\"version\":1,\"before\":{\"slots\":4,\"components\":12,\"bytes\":48}"));
    stagelink_result_free(result);
    assert(strchr(stagelink_version(), '.'));
}

static void obeys_the_options(void) {
    StagelinkSpecialization off = {.struct_size = sizeof off, .stage = FRAGMENT_BIT, .id = 3, .value = "false"};
    assert(components_with((StagelinkOptions){.specializations = &off, .specialization_count = 1}) == 6);

    StagelinkOptions options = {.struct_size = sizeof options, .flags = STAGELINK_MOVE_RESOURCES};
    StagelinkResult *result;
    StagelinkResourceUse use = {.struct_size = sizeof use};
    assert(stagelink_link(inputs, 2, &options, &result) == STAGELINK_OK && summarize(result).components_after == 4);
    assert(stagelink_result_resource_use(result, 0, &use) && !stagelink_result_resource_use(result, 1, &use));
    assert(use.stage == FRAGMENT_BIT && use.kind == STAGELINK_RESOURCE_BINDING && use.set == 1 && use.binding == 2);
    stagelink_result_free(result);

    options = (StagelinkOptions){.struct_size = sizeof options, .max_slots = 1};
    assert(stagelink_link(inputs, 2, &options, &result) == STAGELINK_TOO_MANY_SLOTS);
    stagelink_result_free(result);
}

static void merges_the_inputs_of_one_module(void) {
    StagelinkInput entries[2] = {inputs[BOTH], inputs[BOTH]};
    entries[0].entry = "fs";
    entries[1].entry = "vs";
    StagelinkResult *result;
    assert(stagelink_link(entries, 2, NULL, &result) == STAGELINK_OK && summarize(result).components_after == 8);
    assert(stagelink_result_module(result, 0, NULL) == stagelink_result_module(result, 1, NULL));
    stagelink_result_free(result);
    entries[1].entry = "fs";
    expect_failure(entries, 2, NULL, STAGELINK_INVALID_ARGUMENT, 1, "twice");
}

static uint32_t components_of(const StagelinkInput *given) {
    StagelinkResult *result;
    assert(stagelink_link(given, 2, NULL, &result) == STAGELINK_OK);
    uint32_t components = summarize(result).components_after;
    stagelink_result_free(result);
    return components;
}

static void takes_stages_as_vulkan_gives_them(void) {
    StagelinkInput stages[2] = {inputs[SAME_NAME], inputs[SAME_NAME]};
    stages[0].entry = stages[1].entry = "main";
    stages[0].stage = VERTEX_BIT;
    stages[1].stage = FRAGMENT_BIT;
    uint32_t data[2] = {7, 0};
    StagelinkSpecializationMapEntry map[2] = {{99, 0, 4}, {3, 4, 4}};
    StagelinkSpecializationInfo info = {2, map, sizeof data, data};
    stages[0].specialization_info = stages[1].specialization_info = &info;
    assert(components_of(stages) == 6);

    /* What is left of a constant is its SpecId, decoration 1. */
    StagelinkResult *result;
    stages[0] = inputs[VERTEX];
    stages[1] = inputs[FRAGMENT];
    stages[1].stage = FRAGMENT_BIT;
    for (StagelinkInputFlags flags = 0; flags <= STAGELINK_INPUT_FIX_DEFAULTS; flags++) {
        size_t count, spec_ids = 0;
        stages[1].flags = flags;
        assert(stagelink_link(stages, 2, NULL, &result) == STAGELINK_OK && summarize(result).components_after == 8);
        const uint32_t *code = stagelink_result_module(result, 1, &count);
        for (size_t at = 5; at < count; at += code[at] >> 16) spec_ids += code[at] == (4 << 16 | 71) && code[at + 2] == 1;
        assert(spec_ids == !flags);
        stagelink_result_free(result);
    }

    stages[1].specialization_info = &info;
    map[1].size = 1;
    expect_failure(stages, 2, NULL, STAGELINK_BAD_OPTION, 1, "takes 4 bytes");
    map[1].size = 8;
    expect_failure(stages, 2, NULL, STAGELINK_INVALID_ARGUMENT, 1, "past data_size");
    stages[1].stage = 0;
    expect_failure(stages, 2, NULL, STAGELINK_INVALID_ARGUMENT, 1, "needs its stage");
    stages[1].stage = VERTEX_BIT | FRAGMENT_BIT;
    expect_failure(stages, 2, NULL, STAGELINK_INVALID_ARGUMENT, 1, "not one VkShaderStageFlagBits");
}

static void links_pipelines_that_share_a_stage(void) {
    const char *settings[] = {"no-fragment", "strip"};
    StagelinkOptions depth = {.struct_size = sizeof depth, .settings = settings, .setting_count = 1};
    StagelinkInput colour[2] = {inputs[FRAGMENT], inputs[VERTEX]};
    StagelinkPipeline pipelines[2] = {
        {.struct_size = sizeof pipelines[0], .inputs = colour, .input_count = 2},
        {.struct_size = sizeof pipelines[1], .inputs = &inputs[VERTEX], .input_count = 1, .options = &depth},
    };
    StagelinkResult *result;
    assert(stagelink_link_group(pipelines, 2, &result) == STAGELINK_OK);
    const StagelinkResult *first = stagelink_result_pipeline(result, 0), *second = stagelink_result_pipeline(result, 1);
    assert(summarize(first).components_after == 8 && !stagelink_result_pipeline(result, 2));
    assert(stagelink_result_module(first, 1, NULL) == stagelink_result_module(second, 0, NULL));
    assert(strstr(stagelink_result_json(second), "\"consumer\":null"));
    stagelink_result_free(result);

    depth.setting_count = 2;
    assert(stagelink_link_group(pipelines, 2, &result) == STAGELINK_BAD_OPTION);
    assert(stagelink_result_error_pipeline(result) == 1 && stagelink_result_error_input(result) == 0);
    assert(strstr(stagelink_result_error(result), "`strip`") && !stagelink_result_pipeline(result, 0));
    stagelink_result_free(result);
}

static void takes_the_structs_of_the_first_release(void) {
    struct { size_t struct_size; const uint32_t *words; size_t word_count; const char *entry; } first[2] = {
        {sizeof first[0], words[VERTEX], inputs[VERTEX].word_count, NULL},
        {sizeof first[1], words[FRAGMENT], inputs[FRAGMENT].word_count, NULL},
    };
    assert(components_of((const StagelinkInput *)first) == 8);
}

static void refuses_bad_arguments(void) {
    StagelinkInput bad[2] = {inputs[VERTEX], inputs[FRAGMENT]};
    bad[1].word_count = 9;
    expect_failure(bad, 2, NULL, STAGELINK_INVALID_MODULE, 1, "");
    bad[1].word_count = (size_t)-1;
    expect_failure(bad, 2, NULL, STAGELINK_LIMIT, 1, "MiB");
    bad[1].words = NULL;
    expect_failure(bad, 2, NULL, STAGELINK_INVALID_ARGUMENT, 1, "NULL");
    bad[0].struct_size = 0;
    expect_failure(bad, 2, NULL, STAGELINK_INVALID_ARGUMENT, -1, "sizeof(StagelinkInput)");
    expect_failure(NULL, 2, NULL, STAGELINK_INVALID_ARGUMENT, -1, "NULL");
    expect_failure(inputs, 0, NULL, STAGELINK_INVALID_ARGUMENT, -1, "at least one");
    StagelinkOptions options = {.struct_size = sizeof options, .target = 99};
    expect_failure(inputs, 2, &options, STAGELINK_INVALID_ARGUMENT, -1, "StagelinkTarget");
    options = (StagelinkOptions){.struct_size = sizeof options, .flags = 1ull << 60};
    expect_failure(inputs, 2, &options, STAGELINK_INVALID_ARGUMENT, -1, "flags");
    assert(stagelink_link(inputs, 2, NULL, NULL) == STAGELINK_INVALID_ARGUMENT);
    assert(!stagelink_result_error(NULL) && !stagelink_result_summary(NULL, NULL));
    stagelink_result_free(NULL);
}

static void takes_the_structs_of_a_later_release(void) {
    struct { StagelinkInput input; uint64_t added; } later[2] = {{inputs[VERTEX], 0}, {inputs[FRAGMENT], 0}};
    struct { StagelinkOptions options; uint64_t added; } options = {{.struct_size = sizeof options}, 0};
    struct { StagelinkSummary summary; uint64_t added; } summary = {{.struct_size = sizeof summary}, 7};
    later[0].input.struct_size = later[1].input.struct_size = sizeof later[0];
    StagelinkResult *result;
    assert(stagelink_link(&later[0].input, 2, &options.options, &result) == STAGELINK_OK);
    assert(stagelink_result_summary(result, &summary.summary) && summary.summary.slots_after == 2);
    assert(summary.added == 7 && summary.summary.struct_size == sizeof summary);
    stagelink_result_free(result);
    options.added = 1;
    expect_failure(inputs, 2, &options, STAGELINK_INVALID_ARGUMENT, -1, "does not have");
}

static void *link_and_compare(void *expected) {
    StagelinkResult *result;
    assert(stagelink_link(inputs, 2, NULL, &result) == STAGELINK_OK);
    assert(strcmp(stagelink_result_json(result), stagelink_result_json(expected)) == 0);
    for (size_t i = 0; i < 2; i++) {
        size_t count, expected_count;
        const uint32_t *a = stagelink_result_module(result, i, &count);
        const uint32_t *b = stagelink_result_module(expected, i, &expected_count);
        assert(count == expected_count && memcmp(a, b, count * sizeof *a) == 0);
    }
    stagelink_result_free(result);
    return NULL;
}

static void works_on_several_threads(void) {
    StagelinkResult *expected;
    pthread_t threads[THREADS];
    assert(stagelink_link(inputs, 2, NULL, &expected) == STAGELINK_OK);
    for (int i = 0; i < THREADS; i++) assert(pthread_create(&threads[i], NULL, link_and_compare, expected) == 0);
    for (int i = 0; i < THREADS; i++) assert(pthread_join(threads[i], NULL) == 0);
    stagelink_result_free(expected);
}

int main(int argc, char **argv) {
    assert(argc == 1 + MODULES);
    for (int i = 0; i < MODULES; i++) {
        FILE *file = fopen(argv[1 + i], "rb");
        assert(file);
        inputs[i] = (StagelinkInput){.struct_size = sizeof inputs[i], .words = words[i], .word_count = fread(words[i], 4, 4096, file)};
        fclose(file);
    }
    reads_the_result();
    obeys_the_options();
    merges_the_inputs_of_one_module();
    takes_stages_as_vulkan_gives_them();
    links_pipelines_that_share_a_stage();
    takes_the_structs_of_the_first_release();
    refuses_bad_arguments();
    takes_the_structs_of_a_later_release();
    works_on_several_threads();
    return 0;
}
