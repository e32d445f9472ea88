#include "stress/profile.h"

#include "base/folders.h"
#include "base/text_file.h"

#include <errno.h>
#include <jansson.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    VERSION = 1,
    MAX_PROFILE_SIZE = 1 << 20
};

typedef struct {
    StressProfile stress;
    BranchCosts costs;
} Contents;

#define BAD_PROFILE(job, path, format, ...)                                                        \
    fail(job, REASON_INTERNAL, "the profile %.110s " format, path, ##__VA_ARGS__)

const char *profile_path(Job *job, const char *given)
{
    if (given)
        return given;
    const char *folder = user_folder(job, "XDG_CONFIG_HOME", ".config");
    return folder ? job_format(job, "%s/warpsan/profile.json", folder) : NULL;
}

static const char *fault_in(json_t *stress, StressPattern *pattern)
{
    json_int_t patch_words, spread;
    const char *sequence;
    if (json_unpack(stress, "{sI ss sI}", "patch_words", &patch_words, "sequence", &sequence,
                    "spread", &spread))
        return "stress needs the numbers patch_words and spread, and the string sequence";
    size_t length = strspn(sequence, "ls");
    if (patch_words < 1 || patch_words > MAX_PATCH_WORDS)
        return "patch_words must be from 1 to 4096";
    if (spread < 1 || spread > STRESS_PATCHES)
        return "spread must be from 1 to 64";
    if (!length || length > MAX_SEQUENCE || sequence[length])
        return "sequence must be 1 to 5 of the letters l and s";
    *pattern = (StressPattern){(uint32_t)patch_words, (uint32_t)spread};
    memcpy(pattern->sequence, sequence, length);
    return NULL;
}

static const char *read_cost(json_t *divergence, const char *device, BranchCosts *costs)
{
    if (costs->count == MAX_TUNED_DEVICES)
        return "it holds more than 16 devices";
    BranchCost *cost = &costs->devices[costs->count++];
    snprintf(cost->device, sizeof cost->device, "%s", device);
    if (json_unpack(divergence, "{sF}", "branch_cycles", &cost->cycles) || cost->cycles < 0 ||
        cost->cycles > MAX_BRANCH_CYCLES)
        return "divergence needs branch_cycles, a number from 0 to 10000";
    return NULL;
}

/* Members that this release does not know are for later ones, and are no fault. */
static const char *read_device(json_t *device, const char *name, Contents *contents)
{
    StressProfile *profile = &contents->stress;
    json_t *stress = json_object_get(device, "stress");
    json_t *divergence = json_object_get(device, "divergence");
    if (!json_is_object(device))
        return "each device must be an object";
    const char *fault = divergence ? read_cost(divergence, name, &contents->costs) : NULL;
    if (fault || !stress)
        return fault;
    if (profile->count == MAX_TUNED_DEVICES)
        return "it holds more than 16 devices";
    snprintf(profile->devices[profile->count].name, DEVICE_NAME_SIZE, "%s", name);
    return fault_in(stress, &profile->devices[profile->count++].pattern);
}

static const char *read_devices(Job *job, json_t *root, Contents *contents)
{
    json_t *version = json_object_get(root, "version"), *devices = json_object_get(root, "devices");
    if (json_integer_value(version) > VERSION)
        return "a later release of warpsan wrote it";
    if (json_integer_value(version) < 1 || !json_is_object(devices))
        return "it needs a version, written as a whole number, and the object devices";
    for (void *at = json_object_iter(devices); at; at = json_object_iter_next(devices, at)) {
        const char *name = json_object_iter_key(at);
        const char *fault = read_device(json_object_iter_value(at), name, contents);
        if (fault)
            return job_format(job, "%s; see \"%.40s\"", fault, name);
    }
    return NULL;
}

/* A file that may be missing and is reads as one without devices. */
static json_t *load(Job *job, const char *path, bool may_be_missing, Contents *contents)
{
    Bytes text;
    int cause = path ? text_file_read(job, path, MAX_PROFILE_SIZE, &text) : ENOENT;
    if (cause == ENOENT && may_be_missing)
        return json_pack("{si s{}}", "version", VERSION, "devices");
    if (cause == EFBIG)
        BAD_PROFILE(job, path, "has more than %d MiB", MAX_PROFILE_SIZE >> 20);
    if (cause)
        BAD_PROFILE(job, path, "cannot be read: %s", strerror(cause));
    json_error_t error;
    json_t *root = json_loadb((const char *)text.data, text.size, 0, &error);
    if (!root && json_error_code(&error) == json_error_stack_overflow)
        BAD_PROFILE(job, path, "nests more than %d levels deep", JSON_PARSER_MAX_DEPTH);
    if (!root)
        BAD_PROFILE(job, path, "is not JSON: see line %d, column %d", error.line, error.column);
    const char *fault = read_devices(job, root, contents);
    if (fault) {
        json_decref(root);
        BAD_PROFILE(job, path, "cannot be used: %s", fault);
    }
    return root;
}

static Contents read_contents(Job *job, const char *given)
{
    Contents contents = {0};
    json_decref(load(job, profile_path(job, given), !given, &contents));
    return contents;
}

StressProfile profile_read(Job *job, const char *given)
{
    return read_contents(job, given).stress;
}

BranchCosts profile_read_costs(Job *job, const char *given)
{
    return read_contents(job, given).costs;
}

static char *folder_of(Job *job, const char *path)
{
    return dirname(job_format(job, "%s", path));
}

void profile_check_writable(Job *job, const char *given)
{
    const char *path = profile_path(job, given);
    if (!path)
        fail(job, REASON_INTERNAL, "HOME is not set, so --profile must name a file");
    if (!given)
        make_parent_folders(job_format(job, "%s", path));
    if (access(folder_of(job, path), W_OK | X_OK))
        BAD_PROFILE(job, path, "cannot be written: %s", strerror(errno));
    json_decref(load(job, path, true, &(Contents){0}));
}

/* Takes over `value`. */
static void save(Job *job, const char *given, const char *device, const char *member, json_t *value)
{
    const char *path = profile_path(job, given);
    json_t *root = load(job, path, true, &(Contents){0});
    json_t *devices = json_object_get(root, "devices");
    if (!json_object_get(devices, device))
        json_object_set_new(devices, device, json_object());
    json_object_set_new(json_object_get(devices, device), member, value);
    const char *fault = read_devices(job, root, &(Contents){0});
    /* By way of a new file, so that a reader never sees half of one. */
    const char *draft = job_format(job, "%s.%d", path, getpid());
    if (!fault && (json_dump_file(root, draft, JSON_INDENT(2)) || rename(draft, path)))
        fault = strerror(errno);
    json_decref(root);
    unlink(draft);
    if (fault)
        BAD_PROFILE(job, path, "cannot be written: %s", fault);
}

void profile_save(Job *job, const char *given, const char *device, const StressPattern *pattern)
{
    save(job, given, device, "stress",
         json_pack("{si ss si}", "patch_words", (int)pattern->patch_words, "sequence",
                   pattern->sequence, "spread", (int)pattern->spread));
}

void profile_save_cost(Job *job, const char *given, const char *device, double cycles, double base)
{
    save(job, given, device, "divergence",
         json_pack("{sf sf}", "branch_cycles", cycles, "base_cycles", base));
}
