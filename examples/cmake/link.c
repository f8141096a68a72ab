/* Links the SPIR-V files on the command line in memory, as an engine would while it loads. */

#include <stagelink.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_STAGES = 5 };

/* Returns the words of a file, for the caller to free, or NULL. */
static uint32_t *read_words(const char *path, size_t *count) {
    FILE *file = fopen(path, "rb");
    if (!file) return NULL;
    long bytes = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    uint32_t *words = bytes > 0 ? malloc((size_t)bytes) : NULL;
    rewind(file);
    if (words) *count = fread(words, sizeof *words, (size_t)bytes / sizeof *words, file);
    fclose(file);
    return words;
}

static int link_stages(const StagelinkInput *inputs, size_t count, char **names) {
    StagelinkOptions options = {.struct_size = sizeof options, .flags = STAGELINK_STRIP};
    StagelinkResult *result;
    StagelinkStatus status = stagelink_link(inputs, count, &options, &result);
    if (status == STAGELINK_OK) {
        StagelinkSummary summary = {.struct_size = sizeof summary};
        stagelink_result_summary(result, &summary);
        printf("%u -> %u slots\n", (unsigned)summary.slots_before, (unsigned)summary.slots_after);
        for (size_t i = 0; i < count; i++) {
            size_t word_count;
            const uint32_t *words = stagelink_result_module(result, i, &word_count);
            /* These are pCode and a quarter of codeSize in VkShaderModuleCreateInfo. */
            printf("%s: %zu words, the first 0x%08x\n", names[i], word_count, (unsigned)words[0]);
        }
    } else {
        ptrdiff_t culprit = stagelink_result_error_input(result);
        fprintf(stderr, "%s: %s\n", culprit < 0 ? "error" : names[culprit], stagelink_result_error(result));
    }
    stagelink_result_free(result);
    return status == STAGELINK_OK ? 0 : 1;
}

int main(int argc, char **argv) {
    size_t count = (size_t)argc - 1;
    if (count < 1 || count > MAX_STAGES) {
        fprintf(stderr, "usage: %s STAGE.spv...\n", argv[0]);
        return 2;
    }
    StagelinkInput inputs[MAX_STAGES] = {0};
    int status = 0;
    for (size_t i = 0; i < count; i++) {
        inputs[i].struct_size = sizeof inputs[i];
        inputs[i].words = read_words(argv[i + 1], &inputs[i].word_count);
        if (!inputs[i].words) {
            fprintf(stderr, "%s: cannot be read\n", argv[i + 1]);
            status = 1;
        }
    }
    if (status == 0) status = link_stages(inputs, count, argv + 1);
    for (size_t i = 0; i < count; i++) free((void *)inputs[i].words);
    return status;
}
