//! The memory that a witness starts with, and the bytes that come out wrong.

use miscomp_core::{ir::*, text};
use miscomp_interp::{Contents, Difference, Scalar, Witness};

/// The most bytes of one object that are shown.
const MOST_BYTES: usize = 64;

/// One object, as rows of bytes.
pub(super) struct ByteMap {
    pub object: String,
    pub space: AddrSpace,
    /// The size of the object, where it is an input.
    pub size: Option<usize>,
    /// The offset of the first byte of each row.
    pub start: u64,
    /// Each with its label. A byte is two hex digits, `?` for undef, `PP` for poison, or `&&` for
    /// part of a pointer.
    pub rows: Vec<(&'static str, Vec<String>)>,
    /// The offset of the first wrong byte.
    pub wrong: Option<u64>,
    /// Where the pointers in it point.
    pub pointers: Vec<String>,
}

/// The objects that the input fills.
pub(super) fn inputs(module: &Module, witness: &Witness) -> Vec<ByteMap> {
    let buffers = (witness.input.buffers.iter().enumerate())
        .map(|(index, buffer)| filled(format!("buffer{index}"), buffer.space, &buffer.contents));
    let globals = witness.input.globals.iter().filter_map(|global| {
        let id = module.find(&global.name)?;
        Some(filled(text::print_name(module, id), module.globals[id].space, &global.contents))
    });
    buffers.chain(globals).collect()
}

fn filled(object: String, space: AddrSpace, contents: &Contents) -> ByteMap {
    let shown = contents.bytes.iter().take(MOST_BYTES);
    let mut bytes: Vec<String> = shown.map(|byte| format!("{byte:02x}")).collect();
    let mut pointers = Vec::new();
    for cell in &contents.cells {
        let mark = match cell.value {
            Scalar::Poison => "PP",
            Scalar::Undef => "??",
            _ => {
                pointers.push(format!("offset {} holds {}", cell.offset, cell.value));
                "&&"
            }
        };
        let covered = bytes.iter_mut().skip(cell.offset as usize).take(cell.size as usize);
        covered.for_each(|byte| mark.clone_into(byte));
    }
    let size = Some(contents.bytes.len());
    ByteMap { object, space, size, start: 0, rows: vec![("input", bytes)], wrong: None, pointers }
}

/// Both sides of the object that differs.
pub(super) fn difference(witness: &Witness) -> Option<ByteMap> {
    let Difference::Memory(memory) = &witness.difference else { return None };
    Some(ByteMap {
        object: memory.object.clone(),
        space: memory.space,
        size: None,
        start: memory.window,
        rows: vec![("before", memory.before.clone()), ("after", memory.after.clone())],
        wrong: Some(memory.offset),
        pointers: Vec::new(),
    })
}

/// What part of a variable lies at `offset`, such as `field 1, element 2 (i32)`.
pub(super) fn part_at(module: &Module, object: &str, mut offset: u64) -> Option<String> {
    let is_named = |&(id, _): &(GlobalId, &Global)| text::print_name(module, id) == object;
    let (ctx, mut ty) = (&module.ctx, module.live_globals().find(is_named)?.1.value_ty);
    let mut path = Vec::new();
    while let Some(count) = ctx.member_count(ty) {
        let (word, index, start) = match ctx.stride(ty) {
            Some(stride) => {
                let index = offset.checked_div(stride)?;
                (if ctx.lanes(ty).is_some() { "lane" } else { "element" }, index, index * stride)
            }
            None => {
                let starts = &ctx.layout_of(ty).field_offsets;
                let index = starts.iter().rposition(|&start| start <= offset)?;
                ("field", index as u64, starts[index])
            }
        };
        let is_packed = ctx.lanes(ty).is_some() && ctx.layout_of(ctx.scalar_of(ty)).bits % 8 != 0;
        if index >= count || is_packed {
            break;
        }
        path.push(format!("{word} {index}"));
        (ty, offset) = (ctx.member(ty, index)?, offset - start);
    }
    let padding = if offset < ctx.layout_of(ty).store_size { "" } else { "the padding after " };
    (!path.is_empty())
        .then(|| format!("{padding}{} ({})", path.join(", "), text::print_type(ctx, ty)))
}
