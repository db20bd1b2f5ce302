//! The printer. It follows LLVM's own layout, and numbers values, metadata and attribute groups
//! afresh.

/// Writes each piece in turn.
macro_rules! put {
    ($printer:expr, $($piece:expr),+ $(,)?) => {{
        $($crate::text::print::Piece::write($piece, $printer);)+
    }};
}

mod attrs;
mod consts;
mod globals;
mod insts;
mod labels;
mod metadata;
mod types;

use std::{convert::Infallible, io};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;

use self::labels::Labels;
use super::downgrade::downgrade;
use crate::{Release, ir::*};

/// The text of `module`, for `release` to read.
///
/// Where that release spells something differently, its spelling is used. A flag or attribute that
/// it lacks is a promise, and is left out: the text then does all that the module does, and is
/// defined on more inputs. Anything else that it lacks is written as it is, for LLVM to refuse.
pub fn print(module: &Module, release: Release) -> String {
    let mut text = String::new();
    print_into(&mut text, module, release);
    text
}

/// Like [`print`], appending to `out`.
pub fn print_into(out: &mut String, module: &Module, release: Release) {
    let module = downgrade(module, release);
    let mut printer = Printer::new(&module, release);
    printer.out = std::mem::take(out);
    let instructions: usize = module.bodies.values().map(|body| body.insts.len()).sum();
    printer.out.reserve(48 * (instructions + module.globals.len()) + 512);
    let Ok(()) = printer.module(|_| Ok::<_, Infallible>(()));
    *out = printer.out;
}

/// Like [`print`], without holding the whole text in memory.
pub fn print_to(mut out: impl io::Write, module: &Module, release: Release) -> io::Result<()> {
    const CHUNK: usize = 1 << 16;
    let module = downgrade(module, release);
    let mut printer = Printer::new(&module, release);
    printer.module(|text| {
        if text.len() >= CHUNK {
            out.write_all(text.as_bytes())?;
            text.clear();
        }
        io::Result::Ok(())
    })?;
    out.write_all(printer.out.as_bytes())
}

/// One function alone, with its attributes in place. Its metadata is named but not listed.
pub fn print_function(module: &Module, function: GlobalId, release: Release) -> String {
    let module = downgrade(module, release);
    let mut printer = Printer::new(&module, release);
    printer.global(function);
    printer.out
}

/// The name of a global: `@main`, `@"a b"` or `@0`. Only a number takes a walk over the module.
pub fn print_name(module: &Module, global: GlobalId) -> String {
    let name = module.name_of(global);
    if name.is_empty() {
        return Printer::new(module, Release::NEWEST).take(global);
    }
    let mut text = String::with_capacity(name.len() + 3);
    types::write_name(&mut text, '@', name);
    text
}

/// A type, such as `<4 x i32>`.
pub fn print_type(ctx: &Context, ty: TypeId) -> String {
    let mut text = String::new();
    types::write_type(&mut text, ctx, ty);
    text
}

/// A constant after its type, such as `i32 7`.
pub fn print_const(module: &Module, constant: ConstId) -> String {
    Printer::new(module, Release::NEWEST).take(Typed(constant))
}

/// Prints the parts of one function, under the names that [`print`] gives them.
pub struct Listing<'m>(Printer<'m>);

impl<'m> Listing<'m> {
    /// Names the values and blocks of `function`, which takes a walk over it.
    pub fn new(module: &'m Module, function: GlobalId) -> Self {
        let mut printer = Printer::new(module, Release::NEWEST);
        printer.enter(function);
        Self(printer)
    }

    /// An instruction, without indentation: `%x = add i32 %a, 1`.
    pub fn inst(&mut self, inst: InstId) -> String {
        self.0.take(inst)
    }

    /// A value alone: `%x`.
    pub fn value(&mut self, value: Value) -> String {
        self.0.take(value)
    }

    /// A value after its type: `i32 %x`.
    pub fn operand(&mut self, value: Value) -> String {
        self.0.take(Typed(value))
    }

    /// The name of a block: `%entry`.
    pub fn block(&mut self, block: BlockId) -> String {
        self.0.take(block)
    }
}

struct Printer<'m> {
    out: String,
    module: &'m Module,
    ctx: &'m Context,
    release: Release,
    /// The function being printed, and its body.
    function: Option<(GlobalId, &'m Body)>,
    labels: Labels,
    /// The metadata nodes in the order of their numbers, and each one's number plus one.
    nodes: Vec<MdNodeId>,
    node_numbers: SecondaryMap<MdNodeId, u32>,
    /// The attribute groups so far; `None` where attributes are always written in place.
    groups: Option<IndexSet<AttrSetId, FxBuildHasher>>,
}

impl<'m> Printer<'m> {
    fn new(module: &'m Module, release: Release) -> Self {
        Self {
            out: String::new(),
            module,
            ctx: &module.ctx,
            release,
            function: None,
            labels: Labels::default(),
            nodes: Vec::new(),
            node_numbers: SecondaryMap::new(),
            groups: None,
        }
    }

    fn take(&mut self, piece: impl Piece) -> String {
        piece.write(self);
        std::mem::take(&mut self.out)
    }

    fn enter(&mut self, function: GlobalId) {
        let body = &self.module.bodies[function];
        self.function = Some((function, body));
        self.labels.enter(self.ctx, body);
    }

    #[inline]
    fn body(&self) -> &'m Body {
        self.function.expect("local values are printed inside their function").1
    }

    /// Writes the items with commas between them.
    #[inline]
    fn list<T>(&mut self, items: impl IntoIterator<Item = T>, mut write: impl FnMut(&mut Self, T)) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                put!(self, ", ");
            }
            write(self, item);
        }
    }
}

/// Something that has a text.
trait Piece {
    fn write(self, printer: &mut Printer);
}

impl Piece for &str {
    #[inline(always)]
    fn write(self, printer: &mut Printer) {
        printer.out.push_str(self);
    }
}

impl Piece for Symbol {
    #[inline]
    fn write(self, printer: &mut Printer) {
        printer.out.push_str(&printer.ctx[self]);
    }
}

impl<T: Piece> Piece for Option<T> {
    #[inline(always)]
    fn write(self, printer: &mut Printer) {
        if let Some(piece) = self {
            piece.write(printer);
        }
    }
}

impl<A: Piece, B: Piece> Piece for (A, B) {
    #[inline(always)]
    fn write(self, printer: &mut Printer) {
        put!(printer, self.0, self.1);
    }
}

impl<A: Piece, B: Piece, C: Piece> Piece for (A, B, C) {
    #[inline(always)]
    fn write(self, printer: &mut Printer) {
        put!(printer, self.0, self.1, self.2);
    }
}

#[inline]
fn write_number<N: itoa::Integer + TryInto<u16>>(out: &mut String, number: N) {
    // Most numbers are short, and pushing their digits beats a call to copy them.
    let digit = |value: u16| char::from(b'0' + (value % 10) as u8);
    match number.try_into() {
        Ok(short @ ..1000) => {
            if short >= 100 {
                out.push(digit(short / 100));
            }
            if short >= 10 {
                out.push(digit(short / 10));
            }
            out.push(digit(short));
        }
        _ => out.push_str(itoa::Buffer::new().format(number)),
    }
}

macro_rules! numbers {
    ($($ty:ty),*) => {$(
        impl Piece for $ty {
            #[inline]
            fn write(self, printer: &mut Printer) {
                write_number(&mut printer.out, self);
            }
        }
    )*};
}
numbers!(u32, u64, i64, usize);

/// The spelling of a keyword.
#[inline]
fn word(keyword: impl Into<&'static str>) -> &'static str {
    keyword.into()
}

/// A symbol between quotes.
struct Quoted(Symbol);

impl Piece for Quoted {
    fn write(self, printer: &mut Printer) {
        put!(printer, "\"", self.0, "\"");
    }
}

/// A value or a constant after its type.
#[derive(Clone, Copy)]
struct Typed<T>(T);

/// Pieces with commas between them.
struct List<I>(I);

impl<I: IntoIterator<Item: Piece>> Piece for List<I> {
    #[inline]
    fn write(self, printer: &mut Printer) {
        printer.list(self.0, |printer, item| item.write(printer));
    }
}
