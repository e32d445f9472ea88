#include "report/document/tools.h"

/* Several tools find these. */
static const KindInfo shared_kinds[] = {
    {"launch", "PoorLaunch", "Launches leave the device idle, or take too long",
     "A launch has a shape that cannot fill the device, or work did not end in time.",
     "The finding's text names the cause.", SEVERITY_WARNING},
    {"fault", "Fault", "A kernel ends in a fault",
     "A thread used an address that it may not, failed an assertion or trapped, which ended its "
     "launch.",
     "Look at the index or the condition in this line, for the thread that the finding names."},
    {"other", "Other", "A finding of another kind", "This warpsan does not know the kind.",
     "The finding's text names the cause."},
};

const ToolReport *tool_report(const char *name)
{
    static const ToolReport unknown = {""};
    const ToolReport *const *tool = tool_reports;
    while (*tool && strcmp((*tool)->name, name) != 0)
        tool++;
    return *tool ? *tool : &unknown;
}

const KindInfo *kind_at(size_t index)
{
    for (const ToolReport *const *tool = tool_reports; *tool; tool++)
        for (const KindInfo *kind = (*tool)->kinds; kind && kind->id; kind++)
            if (!index--)
                return kind;
    return &shared_kinds[MIN(index, COUNT(shared_kinds) - 1)];
}

static size_t index_of(const char *id)
{
    size_t index = 0;
    for (const KindInfo *kind; (kind = kind_at(index)) != &shared_kinds[COUNT(shared_kinds) - 1] &&
                               strcmp(kind->id, id) != 0;)
        index++;
    return index;
}

size_t kind_count(void)
{
    return index_of("") + 1;
}

size_t kind_index(const json_t *finding)
{
    return index_of(field_text_or(finding, "kind", ""));
}

const ReportSection *section_at(size_t index)
{
    for (const ToolReport *const *tool = tool_reports; *tool; tool++)
        for (const ReportSection *const *each = (*tool)->sections; each && *each; each++)
            if (!index--)
                return *each;
    return NULL;
}

void sections_finish(Job *job, json_t *document)
{
    EACH_SECTION (section) {
        if (section->field.name)
            field_fill(document, &section->field);
        if (section->finish)
            section->finish(job, document);
    }
}
