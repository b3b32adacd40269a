/* Runs straight-line PTX on the CPU. */
#ifndef PTX_H
#define PTX_H

#include <stdbool.h>
#include <stddef.h>

enum ptx_outcome { PTX_DONE, PTX_UNSUPPORTED, PTX_ILLEGAL_ADDRESS };

struct ptx_thread {
    unsigned block, block_size, index;
    void **parameters; /* NULL only checks the text */
    bool (*may_write)(const void *address, size_t size);
};

/* The text after the name of the kernel, or NULL. With no name, that of the first kernel. */
const char *ptx_find_entry(const char *module, const char *name);

enum ptx_outcome ptx_run(const char *entry, const struct ptx_thread *thread);

#endif
