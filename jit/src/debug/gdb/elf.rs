//! An ELF image with symbols and DWARF, for code that is mapped already and is not in it.

use std::ops::Range;

use gimli::LittleEndian;
use gimli::write::{EndianVec, Sections};
use object::write::elf::{FileHeader, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

/// The first section after the null one.
const TEXT: u32 = 1;

pub fn image<'a>(
    text: Range<u64>,
    functions: impl Iterator<Item = (&'a str, Range<u64>)>,
    dwarf: &Sections<EndianVec<LittleEndian>>,
) -> object::write::Result<Vec<u8>> {
    let (mut image, mut header) = (Vec::new(), Vec::new());
    let mut writer = Writer::new_single_phase(Endianness::Little, true, &mut image);
    writer.write_file_header(&FileHeader {
        e_type: elf::ET_EXEC,
        e_machine: elf::EM_X86_64,
        ..FileHeader::default()
    })?;

    let name = writer.add_section_name(b".text");
    let mut sections = vec![SectionHeader {
        sh_name: writer.section_name_offset(Some(name)),
        sh_type: elf::SHT_NOBITS,
        sh_flags: elf::SHF_ALLOC | elf::SHF_EXECINSTR,
        sh_addr: text.start,
        sh_size: text.end - text.start,
        ..SectionHeader::default()
    }];
    dwarf.for_each(|id, bytes| {
        if !bytes.slice().is_empty() {
            let name = writer.add_section_name(id.name().as_bytes());
            sections.push(SectionHeader {
                sh_name: writer.section_name_offset(Some(name)),
                sh_type: elf::SHT_PROGBITS,
                sh_offset: writer.offset(),
                sh_size: bytes.slice().len() as u64,
                ..SectionHeader::default()
            });
            writer.write(bytes.slice());
        }
        object::write::Result::Ok(())
    })?;

    writer.write_null_symbol();
    for (name, addresses) in functions {
        let name = writer.add_string(name.as_bytes());
        writer.write_symbol(&Sym {
            section: Some(TEXT),
            st_name: writer.string_offset(Some(name)),
            st_info: elf::SymbolInfo::new(elf::STB_GLOBAL, elf::STT_FUNC),
            st_other: Default::default(),
            st_shndx: Default::default(),
            st_value: addresses.start,
            st_size: addresses.end - addresses.start,
        });
    }
    writer.write_strtab()?;
    writer.write_shstrtab()?;

    writer.write_null_section_header();
    for section in &sections {
        writer.write_section_header(section);
    }
    writer.write_strtab_section_header();
    writer.write_symtab_section_header(1);
    writer.write_shstrtab_section_header();
    writer.write_file_header_to(&mut header)?;
    image[..header.len()].copy_from_slice(&header);
    Ok(image)
}
