//! Edits of the input.

use miscomp_interp::{Contents, Input, Launch, Scalar};

use super::*;

fn change<'a>(apply: impl Fn(&mut Input) + 'a) -> Edit<'a> {
    edit(move |draft| apply(&mut draft.program.input))
}

fn objects(input: &mut Input) -> impl Iterator<Item = &mut Contents> {
    let buffers = input.buffers.iter_mut().map(|buffer| &mut buffer.contents);
    buffers.chain(input.globals.iter_mut().map(|global| &mut global.contents))
}

/// Visits the arguments, and what the cells of objects hold.
pub fn for_each_scalar(input: &mut Input, mut visit: impl FnMut(&mut Scalar)) {
    input.args.iter_mut().flatten().for_each(&mut visit);
    objects(input).flat_map(|contents| &mut contents.cells).for_each(|cell| visit(&mut cell.value));
}

fn change_object<'a>(index: usize, apply: impl Fn(&mut Contents) + 'a) -> Edit<'a> {
    change(move |input| objects(input).nth(index).into_iter().for_each(&apply))
}

fn set_argument<'a>(arg: usize, lane: usize, value: Scalar) -> Edit<'a> {
    change(move |input| input.args[arg][lane] = value.clone())
}

fn arguments(input: &Input) -> impl Iterator<Item = (usize, usize, &Scalar)> {
    let args = input.args.iter().enumerate();
    args.flat_map(|(arg, lanes)| lanes.iter().enumerate().map(move |(lane, s)| (arg, lane, s)))
}

/// Drops what the run can do without.
pub fn drop_parts<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut input = base.program.input.clone();
    let mut edits = vec![
        change(|input| input.results.clear()),
        change(|input| input.world = 0),
        change(|input| input.placement = 0),
        change(|input| input.twice = false),
        change(|input| input.launch = None),
    ];
    for (index, contents) in objects(&mut input).enumerate() {
        for offset in contents.cells.iter().map(|cell| cell.offset) {
            edits.push(change_object(index, move |c| c.cells.retain(|cell| cell.offset != offset)));
        }
    }
    for global in &base.program.input.globals {
        edits.push(change(|input| input.globals.retain(|other| other.name != global.name)));
    }
    for dropped in (0..input.buffers.len() as u32).rev() {
        edits.push(change(move |input| {
            input.buffers.remove(dropped as usize);
            for_each_scalar(input, |scalar| match scalar {
                Scalar::Buffer { index, .. } if *index == dropped => *scalar = Scalar::Null,
                Scalar::Buffer { index, .. } if *index > dropped => *index -= 1,
                _ => {}
            });
        }));
    }
    edits
}

/// Zeroes arguments, and the bytes of objects.
pub fn zero_values<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (arg, lane, scalar) in arguments(&base.program.input) {
        if matches!(scalar, Scalar::Bits(bits) if !bits.is_zero()) {
            edits.push(set_argument(arg, lane, 0.into()));
        }
    }
    for (index, contents) in objects(&mut base.program.input.clone()).enumerate() {
        for place in (0..contents.bytes.len()).filter(|&place| contents.bytes[place] != 0) {
            edits.push(change_object(index, move |contents| contents.bytes[place] = 0));
        }
    }
    edits
}

/// Removes the first `count` bytes of a buffer. What pointed to the others still does.
fn drop_start(input: &mut Input, buffer: usize, count: usize) {
    let Contents { bytes, cells } = &mut input.buffers[buffer].contents;
    bytes.drain(..count);
    cells.retain(|cell| cell.offset >= count as u64);
    cells.iter_mut().for_each(|cell| cell.offset -= count as u64);
    for_each_scalar(input, |scalar| match scalar {
        Scalar::Buffer { index, offset } if *index as usize == buffer => {
            *offset = offset.saturating_sub(count as i64).max(0);
        }
        _ => {}
    });
}

/// Makes numbers smaller, buffers shorter and launches narrower.
pub fn shrink_values<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let input = &base.program.input;
    let mut edits = Vec::new();
    for (arg, lane, scalar) in arguments(input) {
        let simpler = match scalar {
            Scalar::Bits(bits) => {
                constants::smaller_numbers(bits).into_iter().map(Scalar::Bits).collect()
            }
            Scalar::Poison | Scalar::Undef => vec![0.into(), 1.into(), (-1).into()],
            Scalar::Buffer { index, .. } => vec![Scalar::Buffer { index: *index, offset: 0 }],
            Scalar::Global { name, .. } => vec![Scalar::Global { name: name.clone(), offset: 0 }],
            Scalar::Null => Vec::new(),
        };
        edits.extend(simpler.into_iter().map(|value| set_argument(arg, lane, value)));
    }
    for (index, buffer) in input.buffers.iter().enumerate() {
        let size = buffer.contents.bytes.len();
        let starts = (0..=size.checked_ilog2().unwrap_or(0)).rev().map(|power| 1 << power);
        for start in starts.filter(|&start| start < size) {
            edits.push(change(move |input| drop_start(input, index, start)));
        }
        let cuts = (0..size.checked_ilog2().unwrap_or(0)).rev().map(|power| size - (1 << power));
        for size in [1, 2, 4, 8, 16].into_iter().chain(cuts).filter(|&shorter| shorter < size) {
            edits.push(change_object(index, move |contents| {
                contents.bytes.truncate(size);
                contents.cells.retain(|cell| cell.offset + u64::from(cell.size) <= size as u64);
            }));
        }
    }
    for (index, contents) in objects(&mut input.clone()).enumerate() {
        for place in (0..contents.bytes.len()).filter(|&place| contents.bytes[place] > 2).take(16) {
            for byte in [1, 2] {
                edits.push(change_object(index, move |contents| contents.bytes[place] = byte));
            }
        }
    }
    if let Some(Launch { group, .. }) = input.launch {
        let narrower = [[2, 1, 1], [group[0], 1, 1], group];
        let launches = narrower.map(|group| Some(Launch { group, groups: [1; 3] }));
        edits.extend(launches.map(|launch| change(move |input| input.launch = launch)));
    }
    edits
}
