use strum::{EnumString, IntoStaticStr, VariantArray};

use super::{opcodes::keywords, *};

id!(
    /// A variable, function, alias or ifunc of a module.
    GlobalId,
    "global"
);

/// Anything that has an `@` name.
#[derive(Clone, Debug, PartialEq)]
pub struct Global {
    /// `None` for a numbered global.
    pub name: Option<Symbol>,
    /// The type of the variable's contents, or the function's signature.
    pub value_ty: TypeId,
    pub space: AddrSpace,
    pub linkage: Linkage,
    pub unnamed_addr: Option<UnnamedAddr>,
    pub align: Option<Align>,
    pub metadata: Attachments,
    pub linking: Linking,
    pub kind: GlobalKind,
}

impl Global {
    /// An external global in space 0.
    pub fn new(name: Option<Symbol>, value_ty: TypeId, kind: GlobalKind) -> Self {
        Self {
            name,
            value_ty,
            space: AddrSpace(0),
            linkage: Linkage::External,
            unnamed_addr: None,
            align: None,
            metadata: Attachments::default(),
            linking: Linking::default(),
            kind,
        }
    }

    /// The function, if this is one.
    #[inline]
    pub fn as_function(&self) -> Option<&Function> {
        if let GlobalKind::Function(function) = &self.kind { Some(function) } else { None }
    }

    /// Like [`Global::as_function`], to change it.
    pub fn as_function_mut(&mut self) -> Option<&mut Function> {
        if let GlobalKind::Function(function) = &mut self.kind { Some(function) } else { None }
    }

    /// The variable, if this is one.
    #[inline]
    pub fn as_variable(&self) -> Option<&Variable> {
        if let GlobalKind::Variable(variable) = &self.kind { Some(variable) } else { None }
    }
}

/// What kind of global it is.
#[derive(Clone, Debug, PartialEq)]
pub enum GlobalKind {
    Variable(Variable),
    /// Its code is in [`Module::bodies`].
    Function(Function),
    Alias(ConstId),
    IFunc(ConstId),
    /// Removed from the module; nothing may refer to it.
    Erased,
}

/// A global variable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Variable {
    /// `None` for a declaration.
    pub initializer: Option<ConstId>,
    pub constant: bool,
    pub externally_initialized: bool,
    pub attrs: AttrSetId,
}

/// The header of a function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Function {
    pub attrs: Attributes,
    /// As it is spelled (`amdgpu_kernel`, `cc 10`); `None` is `ccc`.
    pub convention: Option<Symbol>,
    pub gc: Option<Symbol>,
    pub prefix: Option<ConstId>,
    pub prologue: Option<ConstId>,
    pub personality: Option<ConstId>,
}

/// What matters to the linker and the loader only.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linking {
    pub dso_local: bool,
    pub visibility: Option<Visibility>,
    pub dll_storage: Option<DllStorage>,
    pub thread_local: Option<ThreadLocal>,
    pub section: Option<Symbol>,
    pub partition: Option<Symbol>,
    pub comdat: Option<Symbol>,
    /// Other trailing properties as written, such as `code_model "small"` or `no_sanitize_address`.
    pub other: Vec<Symbol>,
}

keywords!(
    /// How a global links with others of its name.
    Linkage {
        External, Private, Internal, LinkOnce, Weak, Common, Appending,
        #[strum(serialize = "available_externally")] AvailableExternally,
        #[strum(serialize = "extern_weak")] ExternWeak,
        #[strum(serialize = "linkonce_odr")] LinkOnceOdr,
        #[strum(serialize = "weak_odr")] WeakOdr,
    }
);

impl Linkage {
    /// Whether only this module can name the global.
    pub fn is_local(self) -> bool {
        matches!(self, Self::Private | Self::Internal)
    }

    /// Whether the linker may pick a definition that means something else.
    pub fn is_interposable(self) -> bool {
        matches!(self, Self::LinkOnce | Self::Weak | Self::Common | Self::ExternWeak)
    }
}

keywords!(
    /// Where the address of a global is insignificant.
    UnnamedAddr {
        #[strum(serialize = "local_unnamed_addr")] Local,
        #[strum(serialize = "unnamed_addr")] Global,
    }
);

keywords!(
    /// A visibility other than the default.
    Visibility { Hidden, Protected }
);

keywords!(
    /// A Windows storage class.
    DllStorage { DllImport, DllExport }
);

keywords!(
    /// The model of a thread-local variable. A bare `thread_local` is `GeneralDynamic`.
    ThreadLocal { GeneralDynamic, LocalDynamic, InitialExec, LocalExec }
);

keywords!(
    /// How the linker picks among comdats of one name.
    ComdatKind { Any, ExactMatch, Largest, NoDeduplicate, SameSize }
);
