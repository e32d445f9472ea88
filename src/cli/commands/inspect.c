/* Lists the kernels in a file, tries the main tool's probes on each, and lets every tool look at
 * it. */
#include "base/batch.h"
#include "base/demangle.h"
#include "cli/cli.h"
#include "cli/commands/command.h"
#include "cli/device.h"
#include "cli/forms.h"
#include "cli/streams.h"
#include "cubin/fatbin.h"
#include "report/document/excerpts.h"
#include "report/document/tools.h"
#include "report/render/terminal.h"
#include "report/render/text/finding.h"
#include "report/render/text/text.h"
#include "rewrite/rewrite.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BATCH = 64
};

typedef struct {
    Options common;
    bool prints_sass;
} Request;

/* One cubin, and what came of it. */
typedef struct {
    Job job;
    const CodeEntry *entry;
    const Request *request;
    FILE *out;
    char *text;
    size_t length;
    Kernels kernels;
    Job lasting; /* for the warnings, which outlive the item */
    Findings warnings;
} Item;

typedef struct {
    Item *item;
    const Cubin *cubin;
    uint32_t symbol;
    const char *name;
    unsigned gaps;
} Trial;

static void try_kernel(Job *job, void *argument)
{
    Trial *trial = argument;
    const Kernel *kernel = kernel_open(job, trial->cubin, trial->symbol);
    for (const Tool *const *tool = tools; *tool; tool++)
        if ((*tool)->inspect)
            (*tool)->inspect(job, &trial->item->lasting, kernel, trial->name,
                             &trial->item->warnings);
    const void *settings = trial->item->request->common.settings.own;
    Rewritten rewritten = rewrite_kernel(
        job, kernel, &(RewriteOptions){probe_choose(main_tool->probe, settings), false, settings});
    kernel_extract(job, kernel, &rewritten.changes);
    trial->gaps = rewritten.gaps;
}

static void print_sass(FILE *out, const Arch *arch, Bytes text)
{
    for (uint32_t offset = 0; offset + INSN_SIZE <= text.size; offset += INSN_SIZE) {
        Insn insn;
        char line[INSN_TEXT_SIZE] = "(unknown)";
        if (insn_decode(arch, text.data + offset, offset, &insn))
            insn_print(arch, &insn, offset, line);
        fprintf(out, "    /*%04x*/ %s ;\n", offset, line);
    }
}

/* Those from `first` on. */
static void print_warnings(Job *job, const Item *item, size_t first)
{
    Report own = {"inspect", .command = (char *[]){NULL},
                  .findings = {item->warnings.items + first, item->warnings.count - first}};
    json_t *document = report_document(job, &own);
    excerpts_add(document, false);
    paint_on_behalf(item->out, stdout);
    FIELD_EACH (finding, document, "findings")
        text_write_finding(&(Sheet){job, item->out, document}, finding);
    paint_on_behalf(NULL, NULL);
}

static void inspect_cubin(Job *job, void *argument)
{
    Item *item = argument;
    const Cubin *cubin = cubin_read(job, code_unpack(job, item->entry));
    VEC_EACH (index, &cubin->kernels) {
        const Symbol *symbol = &cubin->symbols.items[*index];
        Bytes text = symbol_section(cubin, symbol)->data;
        Trial trial = {item, cubin, *index, demangle(job, symbol->name)};
        size_t warned = item->warnings.count;
        Job scratch = {0};
        job_try(&scratch, try_kernel, &trial);
        job_release(&scratch);
        const KernelCoverage *kernel = VEC_ADD(job, &item->kernels);
        item->kernels.items[item->kernels.count - 1] =
            (KernelCoverage){.name = trial.name, .failure = scratch.failure, .gaps = trial.gaps};
        write_inert(item->out, kernel->name);
        fprintf(item->out, "\n  sm_%u, %zu instructions, %u registers: ", cubin->sm,
                text.size / INSN_SIZE, symbol->registers);
        if (kernel->failure.reason) {
            fprintf(item->out, "cannot be checked (%s: ", reason_name(kernel->failure.reason));
            write_inert(item->out, kernel->failure.message);
        }
        fputs(kernel->failure.reason ? ")\n" : "can be checked\n", item->out);
        if (warned < item->warnings.count)
            print_warnings(job, item, warned);
        if (item->request->prints_sass && arch_find(cubin->sm))
            print_sass(item->out, arch_find(cubin->sm), text);
    }
}

static void inspect_item(void *items, size_t number)
{
    Item *item = (Item *)items + number;
    job_try(&item->job, inspect_cubin, item);
}

/* False if some cubin could not be read. */
static bool inspect_entries(Job *job, const CodeEntries *entries, const Request *request,
                            Report *report)
{
    bool whole = true;
    for (size_t first = 0; first < entries->count; first += BATCH) {
        Item items[BATCH];
        size_t count = MIN(BATCH, entries->count - first);
        for (size_t i = 0; i < count; i++) {
            items[i] = (Item){.entry = &entries->items[first + i], .request = request};
            items[i].out = open_memstream(&items[i].text, &items[i].length);
            if (!items[i].out)
                WRONG_CALL(job, "out of memory");
        }
        progress_show("warpsan: cubin %zu of %zu", first + 1, entries->count);
        batch_run(count, inspect_item, items);
        progress_clear();
        for (Item *item = items; item < items + count; item++) {
            fclose(item->out);
            fwrite(item->text, 1, item->length, stdout);
            free(item->text);
            VEC_EACH (kernel, &item->kernels) {
                kernel->name = job_format(job, "%s", kernel->name);
                *VEC_ADD(job, &report->kernels) = *kernel;
            }
            VEC_EACH (warning, &item->warnings)
                *VEC_ADD(job, &report->findings) = *warning;
            job_adopt(job, &item->lasting);
            if (item->job.failure.reason) {
                *VEC_ADD(job, &report->remarks) = job_format(job, "%s", item->job.failure.message);
                whole = false;
            }
            job_release(&item->job);
        }
    }
    return whole;
}

static Bytes map_file(Job *job, const char *path)
{
    struct stat status;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || fstat(file, &status))
        WRONG_CALL(job, "cannot read %.160s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode) || !status.st_size)
        WRONG_CALL(job, "%.160s is %s", path,
                   S_ISREG(status.st_mode) ? "empty" : "not a regular file");
    void *data = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    if (data == MAP_FAILED)
        WRONG_CALL(job, "cannot read %.160s: %s", path, strerror(errno));
    close(file);
    return (Bytes){data, (size_t)status.st_size};
}

/* Without a wish, the cubins that can be rewritten; if there are none, all the others. */
static CodeEntries choose_cubins(Job *job, const CodeEntries *all, unsigned sm)
{
    bool has_supported = false;
    VEC_EACH (entry, all)
        has_supported |= entry->kind == CODE_CUBIN && arch_describe(entry->sm);
    CodeEntries chosen = {0};
    VEC_EACH (entry, all) {
        if (entry->kind == CODE_CUBIN &&
            (sm ? entry->sm == sm : !has_supported || arch_describe(entry->sm)))
            *VEC_ADD(job, &chosen) = *entry;
    }
    return chosen;
}

static void print_summary(const json_t *document, const CodeEntries *all, size_t chosen)
{
    size_t cubins = 0, texts = 0;
    VEC_EACH (entry, all) {
        cubins += entry->kind == CODE_CUBIN;
        texts += entry->kind == CODE_PTX;
    }
    if (cubins > chosen)
        printf("not listed: %zu cubins for other architectures\n", cubins - chosen);
    if (texts)
        printf("not listed: %zu PTX modules, which are checked once the driver has compiled them\n",
               texts);
    if (field_length(document, "findings"))
        printf("spin loops that may hang: %zu\n", field_length(document, "findings"));
    text_write_kernels(stdout, document);
}

static int inspect(Job *job, Options *options)
{
    const char *path = options->command[0];
    if (!path || options->command[1])
        WRONG_CALL(job, "inspect takes one file; see warpsan --help");
    CodeEntries all = code_in_file(job, map_file(job, path));
    if (!all.count)
        WRONG_CALL(job, "%.160s holds no cubin or fatbin", path);
    if (forms_are_asked_for(options))
        streams_outlast_readers();
    Forms forms = forms_open(job, options, rank_from_environment());

    Report report = {.tool = "inspect",
                     .gap_names = tool_report(main_tool->name)->gap_names,
                     .command = options->command};
    CodeEntries chosen = choose_cubins(job, &all, options->sm);
    report.exit_code =
        inspect_entries(job, &chosen, (Request *)options, &report) ? 0 : EXIT_WRONG_CALL;
    json_t *document = report_document(job, &report);
    sections_finish(job, document);
    excerpts_add(document, false);
    print_summary(document, &all, chosen.count);
    fflush(stdout);
    VEC_EACH (remark, &report.remarks) {
        fputs("warpsan: ", stderr);
        write_inert(stderr, *remark);
        fputc('\n', stderr);
    }
    return forms_save(job, &forms, document) ? report.exit_code : EXIT_WRONG_CALL;
}

static void parse_architecture(Job *job, const Option *option, const char *text, void *field)
{
    (void)option;
    *(unsigned *)field = architecture_number(job, text);
}

static const Option own_options[] = {
    {"--arch", "sm_NN", "only the code for this architecture", parse_architecture, AT(sm)},
    {"--sass", NULL, "print each kernel's instructions", parse_flag,
     offsetof(Request, prints_sass)},
    {0},
};

const Command inspect_command = {"inspect",
                                 "FILE",
                                 "list a file's kernels and which can be checked",
                                 own_options,
                                 "--json, --html and --sarif",
                                 sizeof(Request),
                                 inspect,
                                 .tries_probes = true};
