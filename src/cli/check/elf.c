/* Finds `plugin_version` among a shared library's dynamic symbols. dlopen would run its code. */
#include "check.h"

#include <elf.h>
#include <endian.h>
#include <string.h>

#define OUR_BYTE_ORDER (__BYTE_ORDER == __LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB)

/* Every read goes through here, since every offset comes from the file. */
static bool copy_out(struct span image, uint64_t base, uint64_t offset, void *out, size_t size)
{
    if (base > image.size || offset > image.size - base || size > image.size - base - offset)
        return false;
    memcpy(out, image.data + base + offset, size);
    return true;
}

static bool read_section(struct span image, const Elf64_Ehdr *header, uint64_t index,
                         Elf64_Shdr *section)
{
    return index < header->e_shnum &&
           copy_out(image, header->e_shoff, index * sizeof *section, section, sizeof *section);
}

static bool find_version(struct span image, const Elf64_Ehdr *header, const Elf64_Shdr *symbols,
                         uint32_t *version)
{
    static const char wanted[] = "plugin_version";
    char name[sizeof wanted];
    Elf64_Shdr names;
    Elf64_Shdr home;
    Elf64_Sym symbol;

    if (!read_section(image, header, symbols->sh_link, &names))
        return false;
    for (uint64_t at = 0;
         at < symbols->sh_size && copy_out(image, symbols->sh_offset, at, &symbol, sizeof symbol);
         at += sizeof symbol)
        if (copy_out(image, names.sh_offset, symbol.st_name, name, sizeof name) &&
            memcmp(name, wanted, sizeof name) == 0)
            return symbol.st_shndx != SHN_UNDEF &&
                   read_section(image, header, symbol.st_shndx, &home) &&
                   home.sh_type != SHT_NOBITS &&
                   copy_out(image, home.sh_offset, symbol.st_value - home.sh_addr, version,
                            sizeof *version);
    return false;
}

static bool is_shared_library(const Elf64_Ehdr *header)
{
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_type != ET_DYN)
        return false;
    return header->e_ident[EI_CLASS] == ELFCLASS64 && header->e_ident[EI_DATA] == OUR_BYTE_ORDER;
}

const char *plugin_build_read(struct span image, struct plugin_build *build)
{
    Elf64_Ehdr header;
    Elf64_Shdr section;

    if (!copy_out(image, 0, 0, &header, sizeof header) || !is_shared_library(&header))
        return "is not a 64-bit shared library";
    build->machine = header.e_machine;
    for (uint64_t i = 0; read_section(image, &header, i, &section); i++)
        if (section.sh_type == SHT_DYNSYM) {
            if (find_version(image, &header, &section, &build->slurm_version))
                return NULL;
            break;
        }
    return "has no plugin_version, so it is damaged or no Slurm plugin";
}
