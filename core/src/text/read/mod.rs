//! The reader: one pass of recursive descent, then a short step that ties up forward references.
//!
//! Whatever is named before its definition gets its id at the first mention, and the definition
//! fills it in. The reader checks what it needs to build a well-formed [`Module`]; the rules on
//! types and control flow are the verifier's.

mod attrs;
mod body;
mod calls;
mod consts;
mod cursor;
mod finish;
mod globals;
mod insts;
mod intrinsics;
mod memory;
mod metadata;
mod names;
mod terminators;
mod types;

use rustc_hash::FxHashMap;

use self::{
    body::Scope,
    names::{NameTable, Recent},
};
use super::{
    Cause, ParseError,
    error::line_and_column,
    lexer::{self, Kind, Spelling, Token},
    limits,
};
use crate::ir::*;

/// Room for what a small module interns, which saves growing the tables step by step.
const TYPICAL_TYPES: usize = 40;
const TYPICAL_CONSTS: usize = 100;

/// Reads a module. It is not yet verified.
pub fn parse(text: &str) -> Result<Module, ParseError> {
    parse_with(text, |_| {})
}

/// Like [`parse`], for a file whose target may come from elsewhere.
///
/// `choose_target` sees the module once it has the file's own triple and datalayout, and nothing
/// else. The datalayout that it leaves decides the alignments that the file omits.
pub fn parse_with(
    text: &str,
    choose_target: impl FnOnce(&mut Module),
) -> Result<Module, ParseError> {
    let mut module = Module::default();
    run(text, &mut module, |reader| {
        reader.module.ctx.reserve(TYPICAL_TYPES, TYPICAL_CONSTS);
        reader.header()?;
        choose_target(reader.module);
        reader.entities()?;
        reader.finish()
    })?;
    Ok(module)
}

/// Reads a constant with its type, such as `i32 7`. It may name the module's globals and structs.
pub fn parse_const(module: &mut Module, text: &str) -> Result<ConstId, ParseError> {
    run(text, module, |reader| {
        reader.adopt_definitions();
        let constant = reader.typed_const()?;
        if reader.token.kind != Kind::End {
            return reader.expected("the end of the constant");
        }
        reader.check_references()?;
        Ok(constant)
    })
}

/// The line and column at which `text` defines a global of its module, or an instruction.
pub(crate) fn position(text: &str, global: GlobalId, inst: Option<InstId>) -> Option<(u32, u32)> {
    let mut module = Module::default();
    let marks = run(text, &mut module, |reader| {
        reader.marks = Some(Vec::new());
        reader.entities()?;
        reader.finish()?;
        Ok(reader.marks.take())
    });
    let (_, at) = marks.ok()??.into_iter().find(|mark| mark.0 == (global, inst))?;
    Some(line_and_column(without_bom(text), at as usize))
}

fn without_bom(text: &str) -> &str {
    text.strip_prefix('\u{feff}').unwrap_or(text)
}

fn run<T>(
    text: &str,
    module: &mut Module,
    read: impl FnOnce(&mut Reader) -> Read<T>,
) -> Result<T, ParseError> {
    let source = without_bom(text);
    if source.len() > limits::FILE_SIZE {
        return Err(ParseError::new(source, 0, Cause::FileTooLarge));
    }
    read(&mut Reader::new(source, module))
        .map_err(|failure| ParseError::new(source, failure.0 as usize, failure.1))
}

/// An offset in the text and what is wrong there, boxed to keep results in registers.
type Read<T> = Result<T, Box<(u32, Cause)>>;

#[cold]
fn fail<T>(at: u32, cause: Cause) -> Read<T> {
    Err(Box::new((at, cause)))
}

/// Something that may be named before it is defined.
#[derive(Clone, Copy)]
struct Entry<T> {
    id: T,
    /// Where it was first named, until it is defined.
    awaited: Option<u32>,
}

impl<T> Entry<T> {
    fn defined(id: T) -> Self {
        Self { id, awaited: None }
    }
}

/// A global, or an instruction of a function.
type Site = (GlobalId, Option<InstId>);

struct Reader<'t, 'm> {
    source: &'t str,
    /// The next token, not yet consumed.
    token: Token,
    /// Where the last consumed token ended.
    consumed: u32,
    depth: u32,
    module: &'m mut Module,
    types: NameTable<Entry<TypeId>>,
    globals: NameTable<Entry<GlobalId>>,
    nodes: NameTable<Entry<MdNodeId>>,
    comdats: NameTable<Entry<()>>,
    groups: NameTable<AttrSetId>,
    /// The types that are one word, by its key.
    word_types: Recent<TypeId>,
    /// Integer constants, by type and value.
    small_ints: Recent<ConstId>,
    /// The identified structs, with where each is defined.
    structs: Vec<(TypeId, u32)>,
    /// The globals in the order of their definitions.
    global_order: Vec<GlobalId>,
    /// Set for a constant that is read into a finished module, which may add no global.
    closed: bool,
    /// The attribute groups that the function or call being read names, and where.
    group_refs: Vec<(u32, u32)>,
    group_uses: Vec<(Site, u32, u32)>,
    /// Set by an instruction that omits its alignment.
    align_omitted: bool,
    /// Alignments wait for the end, when every struct has its body.
    omitted_aligns: Vec<(GlobalId, InstId)>,
    /// The blocks that `blockaddress` has named in each function, and where.
    block_addresses: FxHashMap<GlobalId, FxHashMap<Name, Entry<BlockId>>>,
    scope: Scope,
    /// Where each global and instruction starts; kept for [`position`] only.
    marks: Option<Vec<(Site, u32)>>,
}

impl<'t, 'm> Reader<'t, 'm> {
    fn new(source: &'t str, module: &'m mut Module) -> Self {
        Self {
            source,
            token: lexer::next(source, 0),
            consumed: 0,
            depth: 0,
            module,
            types: NameTable::default(),
            globals: NameTable::default(),
            nodes: NameTable::default(),
            comdats: NameTable::default(),
            groups: NameTable::default(),
            word_types: Recent::default(),
            small_ints: Recent::default(),
            structs: Vec::new(),
            global_order: Vec::new(),
            closed: false,
            group_refs: Vec::new(),
            group_uses: Vec::new(),
            align_omitted: false,
            omitted_aligns: Vec::new(),
            block_addresses: FxHashMap::default(),
            scope: Scope::default(),
            marks: None,
        }
    }

    #[inline]
    fn mark(&mut self, site: Site, at: u32) {
        if let Some(marks) = &mut self.marks {
            marks.push((site, at));
        }
    }

    /// Makes the structs and globals of a finished module known by name.
    fn adopt_definitions(&mut self) {
        self.closed = true;
        for (id, ty) in self.module.ctx.types() {
            if let Type::Named(name) = *ty {
                self.types.insert(name, Entry::defined(id));
            }
        }
        for (id, global) in self.module.live_globals() {
            if let Some(name) = global.name {
                self.globals.insert(Name::Text(name), Entry::defined(id));
            }
        }
    }

    /// Reads the lines that name the target, which LLVM wants before all else.
    fn header(&mut self) -> Read<()> {
        while matches!(self.word(), "target" | "source_filename") {
            self.header_line()?;
        }
        Ok(())
    }

    fn header_line(&mut self) -> Read<()> {
        if self.eat_word("source_filename") {
            self.expect(b'=')?;
            self.module.source_filename = Some(self.string()?);
            return Ok(());
        }
        self.expect_word("target")?;
        if self.eat_word("triple") {
            self.expect(b'=')?;
            let triple = self.string()?;
            self.module.triple = Some(triple).filter(|&triple| !self.module.ctx[triple].is_empty());
        } else if self.eat_word("datalayout") {
            self.expect(b'=')?;
            let at = self.token.start;
            let layout =
                self.raw_string()?.parse().or_else(|error| fail(at, Cause::Layout(error)))?;
            self.module.ctx.set_layout(layout);
        } else {
            return self.expected("`triple` or `datalayout`");
        }
        Ok(())
    }

    fn entities(&mut self) -> Read<()> {
        loop {
            match (self.token.kind, self.word()) {
                (Kind::End, _) => return Ok(()),
                (Kind::Metadata(Spelling::Number), _) => self.node_definition()?,
                (Kind::Metadata(_), _) => self.named_metadata()?,
                (Kind::Global(_), _) => self.global_definition()?,
                (Kind::Local(_), _) => self.type_definition()?,
                (Kind::Comdat(_), _) => self.comdat_definition()?,
                (Kind::Punct(b'^'), _) => self.skip_summary_entry()?,
                (_, "define" | "declare") => self.function()?,
                (_, "attributes") => self.group_definition()?,
                (_, "target" | "source_filename") => self.header_line()?,
                (_, "uselistorder" | "uselistorder_bb") => self.skip_use_list_order()?,
                (_, "module") => {
                    self.bump();
                    self.expect_word("asm")?;
                    let line = self.string()?;
                    self.module.asm.push(line);
                }
                _ => return self.expected("a definition or a declaration"),
            }
        }
    }

    /// `uselistorder ptr @g, { 1, 0 }`. The order of uses means nothing, so it is dropped.
    fn skip_use_list_order(&mut self) -> Read<()> {
        loop {
            if self.token.kind == Kind::End {
                return self.expected("a list of indices");
            }
            if self.bump().kind == Kind::Punct(b'{') && self.token.kind == Kind::Int {
                return self.list(b'}', |reader| reader.int::<u32>().map(drop));
            }
        }
    }

    /// `^0 = gv: (...)`, a ThinLTO summary, which is no part of the program.
    fn skip_summary_entry(&mut self) -> Read<()> {
        self.bump();
        self.int::<u32>()?;
        self.expect(b'=')?;
        self.bump();
        if self.token.kind == Kind::Int {
            self.int::<u64>().map(drop)
        } else {
            self.parenthesized().map(drop)
        }
    }
}
