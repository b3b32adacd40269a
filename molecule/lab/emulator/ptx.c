#include "ptx.h"

#include <ctype.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define MAX_VALUES 64
#define MAX_WORDS 6
#define NAME_SIZE 32

/* Registers and parameters, by name. */
struct values {
    struct {
        char name[NAME_SIZE];
        uint64_t value;
    } list[MAX_VALUES];
    int count;
    bool invalid;
};

static void set(struct values *values, const char *name, uint64_t value)
{
    int at = 0;
    while (at < values->count && strcmp(values->list[at].name, name))
        at++;
    if (at == MAX_VALUES) {
        values->invalid = true;
        return;
    }
    values->count += at == values->count;
    snprintf(values->list[at].name, NAME_SIZE, "%s", name);
    values->list[at].value = value;
}

static uint64_t get(struct values *values, const char *operand)
{
    if (isdigit((unsigned char)*operand))
        return strtoull(operand, NULL, 0);
    for (int at = 0; at < values->count; at++)
        if (!strcmp(values->list[at].name, operand))
            return values->list[at].value;
    values->invalid = true;
    return 0;
}

const char *ptx_find_entry(const char *module, const char *name)
{
    char found[NAME_SIZE];
    int length;
    for (const char *at = module; (at = strstr(at, ".entry")); at++)
        if (sscanf(at, ".entry %31[A-Za-z0-9_]%n", found, &length) == 1 && (!name || !strcmp(found, name)))
            return at + length;
    return NULL;
}

static void read_parameters(const char *entry, const char *body, void **parameters, struct values *values)
{
    char name[NAME_SIZE];
    int bits, position = 0;
    for (const char *at = entry; (at = strstr(at, ".param")) && at < body; at++, position++) {
        if (sscanf(at, ".param .u%d %31[A-Za-z0-9_]", &bits, name) != 2)
            values->invalid = true;
        else if (!parameters)
            set(values, name, 0);
        else
            set(values, name, bits == 64 ? *(uint64_t *)parameters[position] : *(uint32_t *)parameters[position]);
    }
}

union real {
    float number;
    uint32_t bits;
};

static uint32_t bits_of(float number)
{
    return (union real){.number = number}.bits;
}

static float float_of(uint32_t bits)
{
    return (union real){.bits = bits}.number;
}

static bool compute(const char *words[], struct values *values, uint64_t *result)
{
    const char *opcode = words[0];
    uint64_t first = get(values, words[2]), second = get(values, words[3]), third = get(values, words[4]);
    if (!strcmp(opcode, "ld.param.u64") || !strcmp(opcode, "cvta.to.global.u64"))
        *result = first;
    else if (!strcmp(opcode, "ld.param.u32") || !strcmp(opcode, "mov.u32"))
        *result = (uint32_t)first;
    else if (!strcmp(opcode, "add.u64"))
        *result = first + second;
    else if (!strcmp(opcode, "mul.wide.u32"))
        *result = first * second;
    else if (!strcmp(opcode, "mad.lo.u32"))
        *result = (uint32_t)(first * second + third);
    else if (!strcmp(opcode, "shr.u32"))
        *result = first >> second;
    else if (!strcmp(opcode, "xor.b32"))
        *result = first ^ second;
    else if (!strcmp(opcode, "setp.ne.u32"))
        *result = first != second;
    else if (!strcmp(opcode, "cvt.rn.f32.u32"))
        *result = bits_of((float)first);
    else if (!strcmp(opcode, "mul.rn.f32"))
        *result = bits_of(float_of(first) * float_of(second));
    else if (!strcmp(opcode, "cvt.rzi.u32.f32"))
        *result = (uint32_t)float_of(first);
    else
        return false;
    return true;
}

static enum ptx_outcome execute(const char *words[], struct values *values, const struct ptx_thread *thread)
{
    uint64_t result;
    if (*words[0] == '@')
        return get(values, words[0] + 1) ? execute(words + 1, values, thread) : PTX_DONE;
    bool loads = !strcmp(words[0], "ld.global.u32"), adds = !strcmp(words[0], "red.global.add.u32");
    if (loads || adds || !strcmp(words[0], "st.global.u32")) {
        uint32_t nowhere = 0, *word = (uint32_t *)(uintptr_t)get(values, words[loads ? 2 : 1]);
        if (!thread->parameters)
            word = &nowhere;
        else if (!thread->may_write(word, sizeof *word))
            return PTX_ILLEGAL_ADDRESS;
        if (loads)
            set(values, words[1], *word);
        else
            *word = get(values, words[2]) + (adds ? *word : 0);
    } else if (compute(words, values, &result)) {
        set(values, words[1], result);
    } else {
        return PTX_UNSUPPORTED;
    }
    return values->invalid ? PTX_UNSUPPORTED : PTX_DONE;
}

enum ptx_outcome ptx_run(const char *entry, const struct ptx_thread *thread)
{
    const char *at = strchr(entry, '{');
    if (!at)
        return PTX_UNSUPPORTED;
    struct values values = {0};
    read_parameters(entry, at, thread->parameters, &values);
    set(&values, "%ctaid.x", thread->block);
    set(&values, "%ntid.x", thread->block_size);
    set(&values, "%tid.x", thread->index);

    char statement[256], *rest;
    for (int length; sscanf(at + 1, "%255[^;}]%n", statement, &length) == 1 && at[length + 1] == ';'; at += length + 1) {
        const char *words[MAX_WORDS];
        for (int word = 0; word < MAX_WORDS; word++) {
            const char *text = strtok_r(word ? NULL : statement, " \t\n,[]", &rest);
            words[word] = text ? text : "0";
        }
        if (!strcmp(words[0], "ret"))
            return PTX_DONE;
        enum ptx_outcome outcome = strcmp(words[0], ".reg") ? execute(words, &values, thread) : PTX_DONE;
        if (outcome != PTX_DONE)
            return outcome;
    }
    return PTX_UNSUPPORTED;
}
