//! Reads the variables of an ELF object.

use object::{
    File, Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationKind,
    RelocationTarget, Section, Symbol, SymbolKind,
};

use super::{Address, Image, Images};

// From LLVM's `ELFRelocs/AMDGPU.def`. `object` does not classify them.
const EM_AMDGPU: u16 = 224;
const R_AMDGPU_ABS32_LO: u32 = 1;
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;

pub(super) fn read(object: &[u8]) -> Result<Images, String> {
    let file = File::parse(object).map_err(|error| format!("no ELF object: {error}"))?;
    let mut symbols: Vec<Symbol<'_, '_>> = file.symbols().filter(Symbol::is_global).collect();
    symbols.retain(|symbol| symbol.kind() != SymbolKind::Text);
    let mut images = Images::new();
    for section in file.sections() {
        let mut relocations: Vec<(u64, Relocation)> = section.relocations().collect();
        relocations.sort_by_key(|(offset, _)| *offset);
        for symbol in
            symbols.iter().filter(|symbol| symbol.section_index() == Some(section.index()))
        {
            let name = symbol.name().map_err(|error| error.to_string())?;
            images.insert(name.to_owned(), image(&file, &section, &relocations, symbol));
        }
    }
    Ok(images)
}

fn image(
    file: &File<'_>,
    section: &Section<'_, '_>,
    relocations: &[(u64, Relocation)],
    symbol: &Symbol<'_, '_>,
) -> Result<Image, String> {
    let (start, end) = (symbol.address(), symbol.address().saturating_add(symbol.size()));
    // A section of zeros has no data.
    let data = section.data().map_err(|error| error.to_string())?;
    let bytes = data.iter().skip(start as usize).take(symbol.size() as usize).copied().collect();
    let mut image = Image { bytes, addresses: Vec::new() };
    let first = relocations.partition_point(|(offset, _)| *offset < start);
    for (offset, relocation) in relocations[first..].iter().take_while(|(offset, _)| *offset < end)
    {
        let (offset, size) = (offset - start, size(file, relocation)?);
        let RelocationTarget::Symbol(target) = relocation.target() else {
            return Err("a relocation without a symbol".to_owned());
        };
        let symbol = file.symbol_by_index(target).and_then(|symbol| symbol.name());
        let symbol = symbol.map_err(|error| error.to_string())?.to_owned();
        let mut addend = relocation.addend();
        if relocation.has_implicit_addend() {
            let place = image.bytes.get(offset as usize..(offset + size) as usize);
            addend =
                signed(place.ok_or("a relocation beyond its variable")?, file.is_little_endian());
        }
        image.addresses.push(Address { offset, size, symbol, addend, is_generic: false });
    }
    Ok(image)
}

/// The bytes that a relocation fills with the low bytes of an address.
fn size(file: &File<'_>, relocation: &Relocation) -> Result<u64, String> {
    let is_amdgpu = matches!(file, File::Elf64(elf) if elf.elf_header().e_machine.get(elf.endian()) == EM_AMDGPU);
    match relocation.flags() {
        _ if relocation.kind() == RelocationKind::Absolute => Ok(u64::from(relocation.size() / 8)),
        RelocationFlags::Elf { r_type: R_AMDGPU_ABS32 | R_AMDGPU_ABS32_LO } if is_amdgpu => Ok(4),
        RelocationFlags::Elf { r_type: R_AMDGPU_ABS64 } if is_amdgpu => Ok(8),
        _ => Err("a relocation that is not absolute".to_owned()),
    }
}

fn signed(bytes: &[u8], little_endian: bool) -> i64 {
    let mut bytes = bytes.to_vec();
    if little_endian {
        bytes.reverse();
    }
    let sign = bytes.first().map_or(0, |&top| i64::from(top as i8) >> 7);
    bytes.into_iter().fold(sign, |value, byte| value << 8 | i64::from(byte))
}
