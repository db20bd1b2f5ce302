use std::{ops::Index, sync::OnceLock};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;
use string_interner::{StringInterner, backend::StringBackend, symbol::SymbolU32};

use super::{types::PREDEFINED_TYPES, *};

/// An interned name or string, in the escaped form that LLVM prints between quotes (`a\22b`).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(SymbolU32);

impl Symbol {
    /// Symbols are numbered densely from zero, so this can index a side table.
    #[inline]
    pub fn index(self) -> usize {
        string_interner::Symbol::to_usize(self.0)
    }
}

/// The interned types, constants, attributes and names of a module, and its datalayout.
/// Index it with an id: `ctx[ty]`, `ctx[constant]`, `ctx[attrs]`, `ctx[symbol]`.
#[derive(Clone, Debug)]
pub struct Context {
    layout: DataLayout,
    types: IndexMap<Type, OnceLock<TypeLayout>, FxBuildHasher>,
    struct_bodies: IndexMap<TypeId, StructBody, FxBuildHasher>,
    consts: IndexSet<Const, FxBuildHasher>,
    /// For each constant, whether it names a global at any depth.
    names_global: Vec<bool>,
    attr_sets: IndexSet<AttrSet, FxBuildHasher>,
    symbols: StringInterner<StringBackend<SymbolU32>, FxBuildHasher>,
}

impl Default for Context {
    fn default() -> Self {
        Self {
            layout: DataLayout::default(),
            types: PREDEFINED_TYPES.into_iter().map(|ty| (ty, OnceLock::new())).collect(),
            struct_bodies: IndexMap::default(),
            consts: IndexSet::default(),
            names_global: Vec::new(),
            attr_sets: [AttrSet::default()].into_iter().collect(),
            symbols: StringInterner::new(),
        }
    }
}

impl Context {
    /// The module's datalayout.
    #[inline]
    pub fn layout(&self) -> &DataLayout {
        &self.layout
    }

    /// Replaces the datalayout.
    pub fn set_layout(&mut self, layout: DataLayout) {
        self.layout = layout;
        self.types.values_mut().for_each(|cached| *cached = OnceLock::new());
    }

    /// The size, alignment and field offsets of `ty`. The answer is cached, so ask only once the
    /// identified structs inside it have their bodies.
    #[inline]
    pub fn layout_of(&self, ty: TypeId) -> &TypeLayout {
        self.types[ty.index()].get_or_init(|| self.layout.compute(self, ty))
    }

    /// Interns a name or string that is already escaped.
    #[inline]
    pub fn symbol(&mut self, escaped: &str) -> Symbol {
        Symbol(self.symbols.get_or_intern(escaped))
    }

    /// The symbol for `escaped`, if it was ever interned.
    pub fn find_symbol(&self, escaped: &str) -> Option<Symbol> {
        self.symbols.get(escaped).map(Symbol)
    }

    /// Interns a set of attributes.
    pub fn attr_set(&mut self, attrs: impl IntoIterator<Item = Attr>) -> AttrSetId {
        AttrSetId::new(self.attr_sets.insert_full(attrs.into_iter().collect()).0)
    }

    /// Interns a constant. [`Context::int`] and its siblings cover the common ones.
    #[inline]
    pub fn constant(&mut self, ty: TypeId, kind: ConstKind) -> ConstId {
        let (index, is_new) = self.consts.insert_full(Const { ty, kind });
        if is_new {
            let kind = &self.consts[index].kind;
            let mut names_global = kind.global().is_some();
            kind.for_each_operand(|operand| names_global |= self.names_global[operand.index()]);
            self.names_global.push(names_global);
        }
        ConstId::new(index)
    }

    /// Visits the globals that a constant names, at any depth.
    #[inline]
    pub fn for_each_global_in(&self, constant: ConstId, visit: &mut dyn FnMut(GlobalId)) {
        if self.names_global[constant.index()] {
            let kind = &self[constant].kind;
            kind.global().into_iter().for_each(&mut *visit);
            kind.for_each_operand(|operand| self.for_each_global_in(operand, visit));
        }
    }

    /// Every constant interned so far, operands before their users.
    pub fn constants(&self) -> impl ExactSizeIterator<Item = (ConstId, &Const)> {
        self.consts.iter().enumerate().map(|(index, constant)| (ConstId::new(index), constant))
    }

    /// Makes room for so many more types and constants.
    pub(crate) fn reserve(&mut self, types: usize, consts: usize) {
        self.types.reserve(types);
        self.consts.reserve(consts);
    }

    /// Renumbers the globals that constants name. No two may get the same number.
    pub(crate) fn renumber_globals(&mut self, renumber: impl Fn(GlobalId) -> GlobalId) {
        let renumbered = std::mem::take(&mut self.consts).into_iter().map(|mut constant| {
            if let ConstKind::Global(global)
            | ConstKind::BlockAddress { function: global, .. }
            | ConstKind::DsoLocalEquivalent(global)
            | ConstKind::NoCfi(global) = &mut constant.kind
            {
                *global = renumber(*global);
            }
            constant
        });
        self.consts = renumbered.collect();
    }

    /// Interns a type.
    #[inline]
    pub fn ty(&mut self, ty: Type) -> TypeId {
        let entry = self.types.entry(ty);
        let id = TypeId::new(entry.index());
        entry.or_default();
        id
    }

    /// Every type interned so far.
    pub fn types(&self) -> impl ExactSizeIterator<Item = (TypeId, &Type)> {
        self.types.keys().enumerate().map(|(index, ty)| (TypeId::new(index), ty))
    }

    /// The integer type of `width` bits.
    pub fn int_ty(&mut self, width: u32) -> TypeId {
        self.ty(Type::Int(width))
    }

    /// The pointer type of `space`.
    pub fn ptr_ty(&mut self, space: AddrSpace) -> TypeId {
        self.ty(Type::Ptr(space))
    }

    /// `<len x element>`.
    pub fn vector_ty(&mut self, len: u32, element: TypeId) -> TypeId {
        self.ty(Type::Vector { len, element, scalable: false })
    }

    /// `[len x element]`.
    pub fn array_ty(&mut self, len: u64, element: TypeId) -> TypeId {
        self.ty(Type::Array { len, element })
    }

    /// A literal struct.
    pub fn struct_ty(&mut self, fields: &[TypeId], packed: bool) -> TypeId {
        self.ty(Type::Struct(StructBody { fields: fields.into(), packed }))
    }

    /// The type of a function with fixed parameters.
    pub fn function_ty(&mut self, result: TypeId, params: &[TypeId]) -> TypeId {
        self.ty(Type::Function(Signature { result, params: params.into(), variadic: false }))
    }

    /// `scalar`, or a vector of it with as many lanes as `shape` if that is a vector.
    pub fn shaped_like(&mut self, shape: TypeId, scalar: TypeId) -> TypeId {
        match self[shape] {
            Type::Vector { len, scalable, .. } => {
                self.ty(Type::Vector { len, element: scalar, scalable })
            }
            _ => scalar,
        }
    }

    /// Gives an identified struct its fields. They must not contain the struct itself.
    pub fn set_struct_body(&mut self, named: TypeId, body: StructBody) {
        self.struct_bodies.insert(named, body);
        self.types[named.index()] = OnceLock::new();
    }

    /// The identified structs that have fields, in the order in which they got them.
    pub(crate) fn defined_structs(&self) -> impl Iterator<Item = (TypeId, &StructBody)> {
        self.struct_bodies.iter().map(|(&ty, body)| (ty, body))
    }

    /// The fields of a literal or identified struct; `None` for opaque structs and other types.
    #[inline]
    pub fn struct_body(&self, ty: TypeId) -> Option<&StructBody> {
        match &self[ty] {
            Type::Struct(body) => Some(body),
            Type::Named(_) => self.struct_bodies.get(&ty),
            _ => None,
        }
    }

    /// The signature, if `ty` is a function type.
    pub fn signature(&self, ty: TypeId) -> Option<&Signature> {
        match &self[ty] {
            Type::Function(signature) => Some(signature),
            _ => None,
        }
    }

    /// The lane type of a vector, or `ty` itself.
    #[inline]
    pub fn scalar_of(&self, ty: TypeId) -> TypeId {
        match self[ty] {
            Type::Vector { element, .. } => element,
            _ => ty,
        }
    }

    /// The number of lanes, if `ty` is a vector. For a scalable one it is the minimum.
    #[inline]
    pub fn lanes(&self, ty: TypeId) -> Option<u32> {
        match self[ty] {
            Type::Vector { len, .. } => Some(len),
            _ => None,
        }
    }

    /// The width of an integer, or of the lanes of a vector of them.
    #[inline]
    pub fn int_width(&self, ty: TypeId) -> Option<u32> {
        match self[self.scalar_of(ty)] {
            Type::Int(width) => Some(width),
            _ => None,
        }
    }

    /// The format of a float, or of the lanes of a vector of them.
    #[inline]
    pub fn float_kind(&self, ty: TypeId) -> Option<FloatKind> {
        match self[self.scalar_of(ty)] {
            Type::Float(kind) => Some(kind),
            _ => None,
        }
    }

    /// The address space of a pointer, or of the lanes of a vector of them.
    #[inline]
    pub fn space_of(&self, ty: TypeId) -> Option<AddrSpace> {
        match self[self.scalar_of(ty)] {
            Type::Ptr(space) => Some(space),
            _ => None,
        }
    }

    /// Whether `ty` is an array or a struct.
    #[inline]
    pub fn is_aggregate(&self, ty: TypeId) -> bool {
        matches!(self[ty], Type::Array { .. } | Type::Struct(_) | Type::Named(_))
    }

    /// The number of elements, lanes or fields; `None` for any other type.
    pub fn member_count(&self, ty: TypeId) -> Option<u64> {
        match self[ty] {
            Type::Array { len, .. } => Some(len),
            Type::Vector { len, .. } => Some(len.into()),
            _ => self.struct_body(ty).map(|body| body.fields.len() as u64),
        }
    }

    /// The type of an element, lane or field. Only a field's index is checked against the count.
    #[inline]
    pub fn member(&self, ty: TypeId, index: u64) -> Option<TypeId> {
        match self[ty] {
            Type::Array { element, .. } | Type::Vector { element, .. } => Some(element),
            _ => self.struct_body(ty)?.fields.get(usize::try_from(index).ok()?).copied(),
        }
    }

    /// The bytes between the elements of an array, or between the lanes of a vector as
    /// `getelementptr` counts them.
    pub fn stride(&self, sequence: TypeId) -> Option<u64> {
        match self[sequence] {
            Type::Array { element, .. } => Some(self.layout_of(element).alloc_size),
            Type::Vector { element, .. } => Some(self.layout_of(element).store_size),
            _ => None,
        }
    }
}

impl Index<TypeId> for Context {
    type Output = Type;

    #[inline]
    fn index(&self, id: TypeId) -> &Type {
        self.types.get_index(id.index()).expect("a type of this module").0
    }
}

impl Index<ConstId> for Context {
    type Output = Const;

    #[inline]
    fn index(&self, id: ConstId) -> &Const {
        &self.consts[id.index()]
    }
}

impl Index<AttrSetId> for Context {
    type Output = AttrSet;

    #[inline]
    fn index(&self, id: AttrSetId) -> &AttrSet {
        &self.attr_sets[id.index()]
    }
}

impl Index<Symbol> for Context {
    type Output = str;

    #[inline]
    fn index(&self, symbol: Symbol) -> &str {
        self.symbols.resolve(symbol.0).expect("a symbol of this module")
    }
}
