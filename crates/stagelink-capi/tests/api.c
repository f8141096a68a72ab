/* Calls every function of the header, rightly and wrongly. Arguments: the three modules that c_library.rs makes. */

#undef NDEBUG
#include <assert.h>
#include <pthread.h>
#include <stagelink.h>
#include <stdio.h>
#include <string.h>

enum { VERTEX, FRAGMENT, BOTH, MODULES, FRAGMENT_BIT = 0x10, THREADS = 4 };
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
        inputs[i] = (StagelinkInput){sizeof inputs[i], words[i], fread(words[i], 4, 4096, file), NULL};
        fclose(file);
    }
    reads_the_result();
    obeys_the_options();
    merges_the_inputs_of_one_module();
    refuses_bad_arguments();
    takes_the_structs_of_a_later_release();
    works_on_several_threads();
    return 0;
}
